sources += files(
  'debug_search.c',
  'debuginfod.c',
  'decompress.c',
  'disassemble_x86_64.c',
  'elf_file.c',
  'elf_layout.c',
  'elf_symbols.c',
  'mapped_file.c',
)

libraries += [
  cc.find_library('dl'),
  dependency('capstone'),
  dependency('libdeflate'),
  dependency('libelf'),
  dependency('liblzma'),
  dependency('libzstd'),
]
