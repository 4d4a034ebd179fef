# Where libsonde.so is installed, as seen from the executable, so that a prefix can be moved.
library_folder = run_command(
  'realpath',
  '--canonicalize-missing',
  '--no-symlinks',
  '--relative-to=' + get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir'),
  check: true,
).stdout().strip()
configure_file(
  output: 'install_paths.h',
  configuration: {'LIBRARY_FOLDER_FROM_PROGRAM': '"@0@"'.format(library_folder)},
)

sources += files('doorbell.c')
sources += files('heap_ledger.c')
sources += files('image.c')
sources += files('image_threads.c')
sources += files('invitations.c')
sources += files('level_gauge.c')
sources += files('listener.c')
sources += files('preload.c')
sources += files('program_kind.c')
sources += files('sent_stack.c')
sources += files('source.c')
