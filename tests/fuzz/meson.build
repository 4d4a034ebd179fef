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
  'clickhouse_rows',
  'fleet_stored',
  'fleet_text',
  'fleet_upload',
  'http_address',
  'selector',
  'spool',
  'cfi',
  'cfi_expression',
  'go_unwind',
  'usdt',
  'system_text',
  'source_text',
  'arguments',
  'reports',
  'short_name',
  'perf_record',
  'sonde_record',
]

more_sources = {'arguments': files('../../src/cli/args.c')}
more_link_args = {
  'elf': ['-Wl,--wrap=debug_search_companion'],
  'system_text': ['-Wl,--wrap=open64'],
}

fuzzers = []
foreach name : fuzz_targets
  fuzzers += executable(
    name + '_fuzz',
    name + '_fuzz.c',
    more_sources.get(name, []),
    dependencies: core,
    link_args: ['-fsanitize=fuzzer', more_link_args.get(name, [])],
  )
endforeach
alias_target('fuzzers', fuzzers)
