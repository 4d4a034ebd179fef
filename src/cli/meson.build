cli_sources += files(
  'args.c',
  'help.c',
  'main.c',
  'manual.c',
  'messages.c',
)
