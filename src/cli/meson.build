cli_sources += files(
  'args.c',
  'completion.c',
  'export.c',
  'help.c',
  'man_page.c',
  'input.c',
  'main.c',
  'manual.c',
  'messages.c',
  'output.c',
)
