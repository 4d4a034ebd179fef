libraries += dependency('libbpf', version: '>=0.5')

# The command that turns NAME.bpf.c into bytes to #include.
compile_bpf = [
  files('../../../scripts/lib/compile_bpf.sh'),
  find_program('clang'),
  meson.project_source_root() / 'src',
  '@INPUT@',
  '@OUTPUT@',
  '@DEPFILE@',
]

generated_headers += custom_target(
  'sampler_bpf',
  input: 'kernel/sampler.bpf.c',
  output: 'sampler_bpf.h',
  depfile: 'sampler_bpf.d',
  command: compile_bpf,
)

sources += files(
  'decoder.c',
  'engine.c',
  'loader.c',
  'pager.c',
  'rule_pages.c',
  'source.c',
  'triggers.c',
)
