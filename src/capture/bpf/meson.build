libraries += dependency('libbpf', version: '>=1.0')

# The command that turns NAME.bpf.c into bytes to #include.
compile_bpf = [
  files('../../../scripts/lib/compile_bpf.sh'),
  find_program('clang'),
  meson.project_source_root() / 'src',
  '@INPUT@',
  '@OUTPUT@',
  '@DEPFILE@',
]

foreach name : ['sampler', 'tracer']
  generated_headers += custom_target(
    name + '_bpf',
    input: 'kernel' / name + '.bpf.c',
    output: name + '_bpf.h',
    depfile: name + '_bpf.d',
    command: compile_bpf,
  )
endforeach

sources += files(
  'decoder.c',
  'engine.c',
  'loader.c',
  'pager.c',
  'ring.c',
  'rule_pages.c',
  'source.c',
  'tracer.c',
  'triggers.c',
  'uprobes.c',
)
