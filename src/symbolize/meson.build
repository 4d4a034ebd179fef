sources += files(
  'block_cache.c',
  'debug_reader.c',
  'demangle.c',
  'die.c',
  'dwarf_package.c',
  'dwarf_view.c',
  'elf_functions.c',
  'function_search.c',
  'go_table.c',
  'line_index.c',
  'line_program.c',
  'module_symbols.c',
  'name_cache.c',
  'scope_names.c',
  'stubs_x86_64.c',
  'symbolizer.c',
  'symtab.c',
  'text_maps.c',
  'unit_compile.c',
  'unit_table.c',
)

libraries += [dependency('libdw'), dependency('libxxhash'), cc.find_library('iberty')]
