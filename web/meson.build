# A release tarball holds the page ready made in dist/, and so builds without npm.
if import('fs').exists('dist/viewer.html')
  viewer_page = custom_target(
    'viewer page',
    input: 'dist/viewer.html',
    output: 'viewer.html',
    command: ['cp', '@INPUT@', '@OUTPUT@'],
  )
else
  if not import('fs').is_dir('node_modules/esbuild')
    run_command(find_program('npm'), 'ci', '--prefix', meson.current_source_dir(), check: true)
  endif
  viewer_page = custom_target(
    'viewer page',
    input: ['bundle.mjs', 'package-lock.json'],
    output: 'viewer.html',
    depfile: 'viewer.d',
    command: [find_program('node', 'nodejs'), '@INPUT0@', '@OUTPUT@', '@DEPFILE@'],
  )
endif

# Compilers do not report what .incbin reads, so a fresh copy makes this compile again.
sources += custom_target(
  'viewer embedding',
  input: ['embed.c', viewer_page],
  output: 'embed.c',
  command: ['cp', '@INPUT0@', '@OUTPUT@'],
)
