"""The recorder's CPU time and memory at ten times the work. Each pair runs once."""

from harness import Bench
from own_cost import measure

LARGE = {"threads": 2000, "processes": 20000, "mappings": 5000, "stacks": 3000}
LONG_MILLISECONDS = 12000


def run(bench: Bench) -> None:
    record = [bench.sonde, "record", "-q", "--", bench.compile("bench/programs/growth.c")]
    bench.run([*record, "stacks", "100"])
    for kind, count in {**LARGE, "milliseconds": LONG_MILLISECONDS}.items():
        small, large = (measure(bench, [*record, kind, str(n)]) for n in (count // 10, count))
        what, tenth = f"{count:,} {kind}", f"{count // 10:,}"
        bench.compare(f"CPU, {what}", "s", [large.cpu_seconds], tenth, [small.cpu_seconds], 10)
        bench.compare(f"Memory, {what}", "MiB", [large.peak_mib], tenth, [small.peak_mib], 10)
    _, grown = large.between(large.seconds * 0.4, large.seconds * 0.9)
    bench.figure("Memory gained in the second half of the long recording", "MiB", [grown], 1)
