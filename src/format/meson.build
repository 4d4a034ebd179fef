libraries += [dependency('jansson'), dependency('zlib')]

sources += files(
  'decode.c',
  'folded_read.c',
  'folded_write.c',
  'format.c',
  'reading.c',
  'span.c',
  'stream.c',
  'writing.c',
)
