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
  'fleet/expiry',
  'fleet/labels',
  'fleet/query_limits',
  'format/round_trip',
  'profile/merge_filter',
  'profile/sonde_file',
  'report/fit',
  'unwind/readelf',
  'unwind/stepping',
]

cmocka = dependency('cmocka', required: false)
if cmocka.found()
  unit_programs = []
  foreach name : unit_tests
    program = executable(
      name.underscorify() + '_test',
      name + '_test.c',
      dependencies: [core, cmocka],
      build_by_default: false,
    )
    test(name, program, timeout: 300)
    unit_programs += program
  endforeach
  alias_target('unit-tests', unit_programs)
endif
