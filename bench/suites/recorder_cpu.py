"""The recorder's own CPU time at 999 Hz on a steady program, and its fixed cost."""

from harness import Bench
from own_cost import PERF_DWARF, measure

SECONDS = 3
WARM_SECONDS = 1.2  # by then the program's addresses have been named


def run(bench: Bench) -> None:
    steady = [bench.compile("bench/programs/growth.c"), "milliseconds", str(SECONDS * 1000)]
    record = [bench.sonde, "record", "-q"]
    bench.run([*record, "--", steady[0], "milliseconds", "100"])
    with_bpf, with_perf, peer = bench.interleave(
        lambda: measure(bench, [*record, "--", *steady]),
        lambda: measure(bench, [*record, "--engine", "perf", "--", *steady]),
        lambda: measure(bench, [*PERF_DWARF, "-z", "--", *steady]),
    )
    peer_name = "perf record -z --call-graph dwarf"
    peer_whole = [1000 * cost.cpu_seconds for cost in peer]
    peer_rate = [100 * cost.between(WARM_SECONDS, SECONDS)[0] for cost in peer]
    for engine, costs in (("bpf", with_bpf), ("perf", with_perf)):
        whole = [1000 * cost.cpu_seconds for cost in costs]
        rate = [100 * cost.between(WARM_SECONDS, SECONDS)[0] for cost in costs]
        what = f"Recorder's CPU, `{engine}`"
        bench.compare(f"{what}, once running", "%", rate, peer_name, peer_rate, 0.25)
        bench.figure(f"{what}, once running, of the target's", "%", rate, 1)
        bench.compare(f"{what}, a whole {SECONDS} s run", "ms", whole, peer_name, peer_whole)

    ours, theirs = bench.interleave(
        lambda: 1000 * bench.run([bench.sonde, "record", "--", "true"]).seconds,
        lambda: 1000 * bench.run(["perf", "record", "--no-bpf-event", "true"]).seconds,
    )
    bench.compare("`record -- true`", "ms", ours, "perf record --no-bpf-event", theirs, 0.5)
