cli_sources += files(
  'args.c',
  'help.c',
  'input.c',
  'main.c',
  'manual.c',
  'messages.c',
)
