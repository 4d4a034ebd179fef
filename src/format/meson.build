libraries += [dependency('jansson'), dependency('zlib')]

sources += files(
  'callgrind_write.c',
  'code_map.c',
  'decode.c',
  'firefox_write.c',
  'folded_read.c',
  'folded_write.c',
  'format.c',
  'llvm_sample_write.c',
  'pprof_read.c',
  'pprof_write.c',
  'reading.c',
  'reading_samples.c',
  'span.c',
  'speedscope_write.c',
  'stream.c',
  'writing.c',
)
