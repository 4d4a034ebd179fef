# These use nothing but libc's memory functions: libsonde.so compiles them too.
unwind_sources = files(
  'compact_x86_64.c',
  'entry.c',
  'expression.c',
  'full.c',
  'go_table.c',
  'guess_x86_64.c',
  'program.c',
  'region.c',
  'regs_x86_64.c',
  'table.c',
  'walk.c',
)
sources += unwind_sources
