cli_sources += files(
  'args.c',
  'completion.c',
  'help.c',
  'man_page.c',
  'input.c',
  'main.c',
  'manual.c',
  'messages.c',
)
