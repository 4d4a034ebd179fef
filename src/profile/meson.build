protoc = find_program('protoc-c')
sonde_proto = custom_target(
  input: 'sonde.proto',
  output: ['sonde.pb-c.c', 'sonde.pb-c.h'],
  command: [protoc, '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)
generated_headers += sonde_proto[1]
sources += sonde_proto[0]
libraries += [dependency('libprotobuf-c'), dependency('libzstd')]
install_data('sonde.proto')

sources += files(
  'facts.c',
  'filter.c',
  'importer.c',
  'merge.c',
  'metric.c',
  'profile.c',
  'sonde_read.c',
  'sonde_record.c',
  'sonde_write.c',
)
