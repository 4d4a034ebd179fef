list_syscalls = '''"$@" -E -dM -include asm/unistd.h - </dev/null |
  sed -nE 's/^#define __NR_([a-z0-9_]+) ([0-9]+)$/[\2] = "\1",/p' '''
generated_headers += configure_file(
  output: 'syscall_names.h',
  command: ['sh', '-c', list_syscalls, 'sh', cc.cmd_array()],
  capture: true,
)

sources += files(
  'backtrace.c',
  'blockers.c',
  'busy_thread.c',
  'pause_tally.c',
  'pauses.c',
  'registers_x86_64.c',
  'restarted_call.c',
  'snapshot.c',
  'syscalls.c',
  'thread_groups.c',
)

sources += files(
  'values.c',
  'values/expression.c',
  'values/format.c',
  'values/location.c',
  'values/machine_x86_64.c',
  'values/object.c',
  'values/operand.c',
  'values/scalars.c',
  'values/scopes.c',
  'values/strings.c',
)

sources += files('trace.c')
sources += files('trace/catalog.c')
sources += files('trace/exits_x86_64.c')
sources += files('trace/follower.c')
sources += files('trace/hit_cost.c')
sources += files('trace/parameters.c')
sources += files('trace/placement.c')
sources += files('trace/registers_x86_64.c')
sources += files('trace/summary.c')
sources += files('trace/syscall_parameters.c')
sources += files('trace/traced_file.c')
sources += files('trace/usdt.c')
