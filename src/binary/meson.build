sources += files(
  'debug_search.c',
  'debuginfod.c',
  'decompress.c',
  'disassemble_x86_64.c',
  'elf_file.c',
  'elf_layout.c',
  'elf_symbols.c',
  'frame_analysis.c',
  'mapped_file.c',
  'stack_effect_x86_64.c',
)

libraries += [
  cc.find_library('dl'),
  dependency('capstone').partial_dependency(compile_args: true),
  dependency('libdeflate'),
  dependency('libelf'),
  dependency('liblzma'),
  dependency('libzstd'),
]
