"""The recorder's memory on a parallel C++ build without debug information."""

import shutil

from harness import Bench
from own_cost import PERF_DWARF, measure

UNITS = 6
SOURCE = """#include <map>
#include <string>
#include <vector>
int count(const std::vector<std::string> &words) {
    std::map<std::string, int> seen;
    for (const auto &word : words) seen[word]++;
    return seen.size();
}
"""


def run(bench: Bench) -> None:
    for number in range(UNITS):
        (bench.folder / f"unit{number}.cpp").write_text(SOURCE)
    build = ["make", "-s", "-B", "-j2", "CXXFLAGS=-O2", *(f"unit{n}.o" for n in range(UNITS))]

    def peer() -> float:
        recording = measure(bench, [*PERF_DWARF, "-N", "--", *build], watch_peak=True).peak_mib
        return max(recording, bench.run(["perf", "script", "--no-inline"]).peak_mib)

    def cold() -> float:
        shutil.rmtree(bench.folder / "cache", ignore_errors=True)
        return measure(bench, [bench.sonde, "record", "--", *build], watch_peak=True).peak_mib

    ours, theirs = bench.interleave(cold, peer)
    what = "Recorder's peak memory on `make -j2`, kernel maps included"
    bench.compare(what, "MiB", ours, "the larger of perf record and perf script", theirs, 1)
    bench.figure(what, "MiB", ours, 64)
