# NAME stands for NAME_fuzz.c, whose first inputs are in seeds/NAME/.
fuzz_targets = [
  'dwarf_package',
  'elf',
  'go_table',
  'line_program',
  'name_cache',
  'symbol_text',
  'value_expression',
  'backtrace',
  'callgrind',
  'dtrace',
  'encodings',
  'folded',
  'gmon',
  'gperftools_cpu',
  'gperftools_heap',
  'gprof',
  'perf_data',
  'perf_script',
  'pprof',
  'channel',
  'fleet_stored',
  'fleet_text',
  'selector',
  'cfi',
  'cfi_expression',
  'go_unwind',
  'usdt',
  'system_text',
  'reports',
  'short_name',
  'perf_record',
  'sonde_record',
]

fuzzers = []
foreach name : fuzz_targets
  fuzzers += executable(
    name + '_fuzz',
    name + '_fuzz.c',
    dependencies: core,
    link_args: '-fsanitize=fuzzer',
  )
endforeach
alias_target('fuzzers', fuzzers)
