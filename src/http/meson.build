# Both libraries are loaded when first used, so only their headers are needed here.
foreach name : ['libcurl', 'libmicrohttpd']
  libraries += dependency(name).partial_dependency(compile_args: true, includes: true)
endforeach
libraries += cc.find_library('dl', required: false)

sources += files(
  'address.c',
  'client.c',
  'listener.c',
  'mhd.c',
  'request.c',
  'server.c',
)
