"""What a sample of the bpf engine takes from the target, and what is lost at a high rate."""

import json
import os

from harness import Bench, Command

RATE_HZ = "4999"
GAPS = "3000"


def run(bench: Bench) -> None:
    program = bench.compile("bench/programs/sample_gaps.c")
    sonde = [bench.sonde, "record", "-q", "--engine", "bpf"]
    perf = ["perf", "record", "-q", "--no-bpf-event", "-B", "-N", "-e", "cpu-clock", "-F", RATE_HZ]

    def gap_us(profiler: Command, frames: int) -> float:
        command = [*profiler, "--", program, str(frames), GAPS]
        return float(bench.run(command, keep=True).stdout)

    shallow, deep, floor, copied = bench.interleave(
        lambda: gap_us([*sonde, "-F", RATE_HZ], 30),
        lambda: gap_us([*sonde, "-F", RATE_HZ], 500),
        lambda: gap_us(perf, 30),
        lambda: gap_us([*perf, "--call-graph", "dwarf"], 30),
    )
    measure = "Time taken from the target per sample, 30 frames"
    bench.compare(measure, "µs", shallow, "a bare clock sample", floor, at_most=1.4)
    bench.compare("The same", "µs", shallow, "perf's stack copy", copied, at_most=1)
    bench.compare("The same at 500 frames", "µs", deep, "a bare clock sample", floor, at_most=3)

    def lost_samples() -> float:
        on_every_core = f"{program} 30 15000 & " * len(os.sched_getaffinity(0)) + "wait"
        bench.run([*sonde, "-F", "10000", "--", "sh", "-c", on_every_core])
        return json.loads(bench.run([bench.sonde, "info", "--json"], keep=True).stdout)[
            "lost_samples"
        ]

    (lost,) = bench.interleave(lost_samples)
    bench.figure("Lost samples at 10 kHz with every core busy", "", lost, at_most=0)
