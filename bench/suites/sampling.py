"""What a sample of the bpf engine takes from the target, and what is lost at a high rate."""

import ctypes
import json
import os
import re

from harness import Bench, Command

RATE_HZ = "4999"
GAPS = "3000"

SYS_BPF = 321
BPF_ENABLE_STATS = 32
SAMPLER_RUN_TIME = re.compile(r"prog_type:\s+7\n(?:.*\n)*?run_time_ns:\s+(\d+)")  # perf_event


def last_recording(bench: Bench) -> dict:
    return json.loads(bench.run([bench.sonde, "info", "--json"], keep=True).stdout)


def run_time_us(bench: Bench, record: Command, command: str) -> float:
    """The eBPF sampler's time per sample. The kernel keeps count only while `switch` is open."""
    libc = ctypes.CDLL(None, use_errno=True)
    switch = libc.syscall(SYS_BPF, BPF_ENABLE_STATS, ctypes.byref(ctypes.c_uint32()), 4)
    if switch < 0:
        raise OSError(ctypes.get_errno(), "cannot enable eBPF run-time statistics")
    try:
        script = f"{command} && grep -hs '' /proc/$PPID/fdinfo/* || true"
        text = bench.run([*record, "--", "sh", "-c", script], keep=True).stdout
    finally:
        os.close(switch)
    (run_time_ns,) = SAMPLER_RUN_TIME.findall(text)
    return int(run_time_ns) / 1000 / last_recording(bench)["samples"]


def run(bench: Bench) -> None:
    program = bench.compile("bench/programs/sample_gaps.c")
    sonde = [bench.sonde, "record", "-q", "--engine", "bpf"]
    perf = ["perf", "record", "-q", "--no-bpf-event", "-B", "-N", "-e", "cpu-clock", "-F", RATE_HZ]

    def gap_us(profiler: Command, frames: int) -> float:
        command = [*profiler, "--", program, str(frames), GAPS]
        return float(bench.run(command, keep=True).stdout)

    def own_gap_us(frames: int) -> float:
        gap = gap_us([*sonde, "-F", RATE_HZ], frames)
        if last_recording(bench)["whole_share"] < 0.99:
            raise RuntimeError(f"stacks of {frames} frames were cut, so their cost says nothing")
        return gap

    shallow, deep, floor, copied = bench.interleave(
        lambda: own_gap_us(30),
        lambda: own_gap_us(500),
        lambda: gap_us(perf, 30),
        lambda: gap_us([*perf, "--call-graph", "dwarf"], 30),
    )
    measure = "Time taken from the target per sample, 30 frames"
    bench.compare(measure, "µs", shallow, "a bare clock sample", floor, at_most=1.4)
    bench.compare("The same", "µs", shallow, "perf's stack copy", copied, at_most=1)
    bench.compare("The same at 500 frames", "µs", deep, "a bare clock sample", floor, at_most=3)

    shallow, deep = bench.interleave(
        lambda: run_time_us(bench, [*sonde, "-F", RATE_HZ], f"{program} 30 {GAPS}"),
        lambda: run_time_us(bench, [*sonde, "-F", RATE_HZ], f"{program} 500 {GAPS}"),
    )
    bench.figure("Mean time in eBPF per sample, by the kernel's count, 30 frames", "µs", shallow)
    bench.figure("The same at 500 frames", "µs", deep)

    def lost_samples() -> float:
        on_every_core = f"{program} 30 15000 & " * len(os.sched_getaffinity(0)) + "wait"
        bench.run([*sonde, "-F", "10000", "--", "sh", "-c", on_every_core])
        return last_recording(bench)["lost_samples"]

    (lost,) = bench.interleave(lost_samples)
    bench.figure("Lost samples at 10 kHz with every core busy", "", lost, at_most=0)
