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
