"""A run of the C++ compiler: the wait from its end to a folded file, and the profile's size."""

import re
import shutil
import time

from harness import Bench, Command
from own_cost import PERF_DWARF

COMPILE = ["sh", "-c", "g++ -S unit.cpp && touch ended"]


def wait_after_end(bench: Bench, *commands: Command) -> float:
    shutil.rmtree(bench.folder / "cache", ignore_errors=True)
    for command in commands:
        bench.run(command)
    return time.time() - (bench.folder / "ended").stat().st_mtime


def run(bench: Bench) -> None:
    (bench.folder / "unit.cpp").write_text('#include <regex>\nstd::regex pattern("a+");\n')
    record = [bench.sonde, "record", "-q", "--", *COMPILE]
    fold = [bench.sonde, "export", "-f", "folded", "-o", "out.folded"]
    # perf's side stops short of folding, which takes another tool.
    script = ["perf", "script", "--no-inline"]

    def ours() -> tuple[float, int]:
        wait = wait_after_end(bench, record, fold)
        return wait, (bench.folder / "profile.sonde").stat().st_size

    def theirs() -> tuple[float, int]:
        wait = wait_after_end(bench, [*PERF_DWARF, "-N", "--", *COMPILE], script)
        return wait, (bench.folder / "perf.data").stat().st_size

    def compressed() -> int:
        bench.run([*PERF_DWARF, "-N", "-z", "-o", "small.data", "--", *COMPILE])
        return (bench.folder / "small.data").stat().st_size

    own, peer, small = bench.interleave(ours, theirs, compressed)
    waits, peer_waits = ([wait for wait, _ in runs] for runs in (own, peer))
    what = "Wait from the end of cc1plus to a folded file, cold cache"
    bench.compare(what, "s", waits, "perf record, perf script --no-inline", peer_waits, 0.2)
    sizes, peer_sizes = ([size / 2**20 for _, size in runs] for runs in (own, peer))
    bench.compare("File size", "MiB", sizes, "perf, stack copies", peer_sizes, 1 / 50)
    bench.compare("File size", "MiB", sizes, "perf -z", [size / 2**20 for size in small], 1 / 2)
    info = bench.run([bench.sonde, "info", "--json"], keep=True).stdout
    samples = int(re.findall(r'"samples": (\d+)', info)[0])
    bench.figure("Bytes for each sample, names included", "B", [own[-1][1] / samples])
