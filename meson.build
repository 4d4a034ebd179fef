project(
  'sonde',
  'c',
  version: '1.0.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['c_std=gnu17', 'buildtype=debugoptimized', 'warning_level=2', 'b_pie=true'],
)

cc = meson.get_compiler('c')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DSONDE_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow',
  '-Wconversion',
  '-Wformat=2',
  '-Wvla',
  '-Wmissing-prototypes',
  '-Wimplicit-fallthrough',
  '-Wno-missing-field-initializers',
  '-fstack-protector-strong',
  '-fstack-clash-protection',
  '-fcf-protection',
  language: 'c',
)
if get_option('optimization') != '0' and get_option('b_sanitize') == 'none'
  add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2', language: 'c')
endif
add_project_link_arguments('-Wl,-z,relro,-z,now,-z,noexecstack', language: 'c')
if get_option('fuzzers')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

# Sources and the headers generated beside them are both included as FOLDER/NAME.h.
includes = include_directories('src')

# Each folder adds to these. All but the command line goes into one library, which tests link too.
sources = []
generated_headers = []
cli_sources = []
libraries = [dependency('threads'), cc.find_library('m')]

subdir('web')
subdir('src/base')
subdir('src/profile')
subdir('src/binary')
subdir('src/unwind')
subdir('src/symbolize')
subdir('src/channel')
subdir('src/capture')
subdir('src/record')
subdir('src/inspect')
subdir('src/analysis')
subdir('src/format')
subdir('src/report')
subdir('src/http')
subdir('src/fleet')
subdir('src/cli')

core_library = static_library(
  'core',
  sources,
  generated_headers,
  include_directories: includes,
  dependencies: libraries,
)
core = declare_dependency(
  link_with: core_library,
  sources: generated_headers,
  include_directories: includes,
  dependencies: libraries,
)

manual_folder = get_option('prefix') / get_option('datadir') / 'doc' / 'sonde'
sonde = executable(
  'sonde',
  cli_sources,
  c_args: '-DSONDE_MANUAL_FOLDER="@0@"'.format(manual_folder),
  dependencies: core,
  install: true,
)

# Declared here so that it lands beside the executable, which looks for it there.
subdir('src/runtime')
shared_library('sonde', kwargs: runtime_arguments, soversion: '1', install: true)

subdir('packaging')
subdir('tests/unit')
if get_option('fuzzers')
  subdir('tests/fuzz')
endif
