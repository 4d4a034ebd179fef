sources += files(
  'arena.c',
  'buffer.c',
  'error.c',
  'file.c',
  'guarded_path.c',
  'hash.c',
  'interner.c',
  'invoker.c',
  'memory.c',
  'output_file.c',
  'text.c',
  'vec.c',
)
