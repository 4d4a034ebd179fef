"""How long a backtrace of 8 threads keeps a program from running, beside gdb."""

import subprocess

from harness import Bench, Command


def run(bench: Bench) -> None:
    program = bench.compile("bench/programs/longest_stall.c")

    def stall_ms(tool: Command) -> float:
        with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
            assert target.stdout
            target.stdout.readline()
            bench.run([*tool, str(target.pid)])
            return float(target.communicate()[0])

    gdb = ["gdb", "-nx", "-batch", "-ex", "thread apply all bt", "-p"]
    plain, with_values, theirs = bench.interleave(
        lambda: stall_ms([bench.sonde, "stacks"]),
        lambda: stall_ms([bench.sonde, "stacks", "--args"]),
        lambda: stall_ms(gdb),
    )
    bench.compare("8 threads held by `stacks`", "ms", plain, "gdb", theirs, at_most=1 / 50)
    bench.compare("The same with `--args`", "ms", with_values, "gdb", theirs)
