"""The recorder's CPU time and memory at ten times the work."""

from functools import partial

from harness import Bench
from own_cost import measure

LARGE = {
    "threads": 2000,
    "processes": 20000,
    "mappings": 5000,
    "stacks": 3000,
    "milliseconds": 12000,
}
# At this rate, keeping 20 bytes of each sample of the long recording would miss the target.
LONG_RATE_HZ = "10000"
LONG_MILLISECONDS = "20000"
# Start-up costs more than any of the small loads, and would hide how the rest grows.
NOTE_START = ("sh", "-c", 'cat /proc/$PPID/schedstat >started && exec "$@"', "sh")


def run(bench: Bench) -> None:
    program = bench.compile("bench/programs/growth.c")
    record = [bench.sonde, "record", "-q"]
    bench.run([*record, "--", program, "stacks", "100"])

    def cost_of(kind: str, count: int) -> tuple[float, float]:
        command = [*record, "--", *NOTE_START, program, kind, str(count)]
        cost = measure(bench, command, watch_peak=True)
        start_seconds = int((bench.folder / "started").read_text().split()[0]) / 1e9
        return cost.cpu_seconds - start_seconds, cost.peak_mib

    for kind, count in LARGE.items():
        runs = bench.interleave(*(partial(cost_of, kind, n) for n in (count // 10, count)))
        for column, (what, unit) in enumerate((("CPU after start-up", "s"), ("Memory", "MiB"))):
            small, large = ([cost[column] for cost in costs] for costs in runs)
            bench.compare(f"{what}, {count:,} {kind}", unit, large, f"{count // 10:,}", small, 10)

    def gained_mib() -> float:
        command = [*record, "-F", LONG_RATE_HZ, "--", program, "milliseconds", LONG_MILLISECONDS]
        cost = measure(bench, command)
        return cost.between(cost.seconds * 0.45, cost.seconds * 0.95)[1]

    (gained,) = bench.interleave(gained_mib)
    bench.figure("Memory gained in the second half of 20 s at 10 kHz", "MiB", gained, 1)
