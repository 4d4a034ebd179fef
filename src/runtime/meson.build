runtime_sources = files(
  'api.c',
  'bytes_x86_64.S',
  'calls/arcs.c',
  'calls/hooks.c',
  'calls/mcount_x86_64.S',
  'connect.c',
  'gperftools/guarded_open.c',
  'gperftools/profile_file.c',
  'gperftools/profiler.c',
  'gperftools/run.c',
  'gperftools/stack_counts.c',
  'heap/allocator.c',
  'heap/cxx_hooks.c',
  'heap/malloc_hooks.c',
  'heap/sampled_set.c',
  'heap/sampler.c',
  'stack/copy.c',
  'stack/loader.c',
  'stack/memo.c',
  'stack/modules.c',
  'stack/own_memory.c',
  'stack/switch_x86_64.S',
  'stack/trace.c',
  'startup.c',
  'system.c',
  'system_x86_64.c',
  'text.c',
  'timer/sampler.c',
  'timer/signal.c',
  'timer/thread_hooks.c',
  'timer/thread_timer.c',
  'timer/weight.c',
  'writer.c',
)

# The library runs inside other people's programs, musl's too: it is always optimized, and needs
# neither a sanitizer's runtime nor glibc's checked functions.
runtime_arguments = {
  'sources': [runtime_sources, unwind_sources, channel_sources],
  'include_directories': includes,
  'c_args': [
    '-O2',
    '-U_FORTIFY_SOURCE',
    '-fno-sanitize=all',
    '-fno-builtin-malloc',
    '-fno-builtin-free',
    '-fno-plt',
    '-fasynchronous-unwind-tables',
    '-ffunction-sections',
  ],
  'link_args': ['-fno-sanitize=all', '-Wl,-z,nodelete', '-Wl,--gc-sections'],
  'dependencies': [dependency('threads'), cc.find_library('dl', required: false)],
  'gnu_symbol_visibility': 'hidden',
}

install_headers('include/sonde.h')
import('pkgconfig').generate(
  name: 'sonde',
  description: 'Regions of interest and labels for the Sonde profiler',
  libraries: ['-L${libdir}', '-lsonde'],
  version: meson.project_version(),
)
