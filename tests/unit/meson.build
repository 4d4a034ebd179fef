# FOLDER/NAME stands for FOLDER/NAME_test.c, built as tests/unit/FOLDER_NAME_test.
unit_tests = [
  'binary/elf_file',
  'record/derived_frames',
  'symbolize/names',
  'analysis/cycles',
  'analysis/hotspots',
  'analysis/names',
  'analysis/statistics',
  'base/containers',
  'base/text',
  'channel/ring',
  'fleet/back_off',
  'fleet/expiry',
  'fleet/labels',
  'format/round_trip',
  'profile/merge_filter',
  'profile/sonde_file',
  'report/fit',
  'unwind/readelf',
  'unwind/stepping',
]

more_link_args = {
  'fleet/back_off': ['-Wl,--wrap=clock_gettime,--wrap=pthread_cond_timedwait,--wrap=remote_call'],
}

cmocka = dependency('cmocka', required: false)
if cmocka.found()
  unit_programs = []
  foreach name : unit_tests
    program = executable(
      name.underscorify() + '_test',
      name + '_test.c',
      dependencies: [core, cmocka],
      link_args: more_link_args.get(name, []),
      build_by_default: false,
    )
    test(name, program, timeout: 300)
    unit_programs += program
  endforeach
  alias_target('unit-tests', unit_programs)
endif
