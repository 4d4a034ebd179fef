"""Reading perf's text and data, beside `wc` and `perf script`; and what llvm-sample gains."""

import random
from pathlib import Path

from harness import ROOT, Bench, Command

TEXT_BYTES = 200_000_000
STACKS = 5_000
FUNCTIONS = 2_000
MODULES = ("/usr/bin/server", "/usr/lib/x86_64-linux-gnu/libc.so.6", "/usr/lib/libengine.so")
BRANCHY = "tests/e2e/programs/formats/branchy.c"
BRANCHY_ROUNDS = "50000"


def frame_line(generator: random.Random) -> str:
    function, offset = generator.randrange(FUNCTIONS), generator.randrange(8) * 16
    name = f"engine::Stage{function % 40}::step_{function}+{offset:#x}"
    return f"\t{0x7F0000000000 + function * 256 + offset:16x} {name} ({MODULES[function % 3]})\n"


def write_script(path: Path, size: int) -> None:
    """Samples of eight threads. Each stack extends an earlier one, as in a call tree."""
    generator = random.Random(1)
    stacks = ["".join(frame_line(generator) for _ in range(5))]
    while len(stacks) < STACKS:
        stacks.append(frame_line(generator) + generator.choice(stacks))
    with path.open("w") as out:
        written, seconds = 0, 1000.0
        while written < size:
            seconds += 0.001
            header = f"server {4000 + generator.randrange(8)} [001] {seconds:.6f}:    1001001"
            written += out.write(f"{header} cpu-clock:ppp: \n{generator.choice(stacks)}\n")


def compare_times(
    bench: Bench, measure: str, ours: Command, name: str, peer: Command, at_most: float | None
) -> None:
    # wc counts words fastest in the C locale.
    runs = bench.interleave(lambda: bench.run(ours), lambda: bench.run(peer, {"LC_ALL": "C"}))
    our_times, their_times = ([cost.seconds for cost in costs] for costs in runs)
    bench.compare(measure, "s", our_times, name, their_times, at_most)


def measure_text(bench: Bench) -> None:
    text, quarter = bench.folder / "script.txt", bench.folder / "quarter.txt"
    write_script(text, TEXT_BYTES)
    write_script(quarter, TEXT_BYTES // 4)
    export = [bench.sonde, "export", "-f", "svg"]
    measure = "200 MB of `perf script` text to an SVG"
    compare_times(bench, measure, [*export, text], "wc -w", ["wc", "-w", text], 3)
    peaks = [[bench.run([*export, path]).peak_mib] for path in (text, quarter)]
    bench.compare(f"{measure}: peak memory", "MiB", peaks[0], "50 MB of the same", peaks[1])
    text.unlink()
    quarter.unlink()


def measure_data(bench: Bench) -> None:
    """The workload is the C++ compiler, which has deep stacks and no frame pointers."""
    source = bench.folder / "heavy.cpp"
    source.write_text('#include <regex>\nstd::regex pattern("a+");\n')
    record = ["perf", "record", "-N", "-o", "perf.data", "-F", "4000", "--call-graph", "dwarf"]
    bench.run([*record, "-e", "cpu-clock", "--", "g++", "-O1", "-c", source])
    compare_times(
        bench,
        "`perf.data` with stack copies to folded",
        [bench.sonde, "export", "perf.data", "-f", "folded"],
        "perf script --no-inline",
        ["perf", "script", "-i", "perf.data", "--no-inline"],
        1 / 5,
    )
    (bench.folder / "perf.data").unlink()


def measure_llvm_sample(bench: Bench) -> None:
    clang = ["clang", "-O2", "-g", "-fdebug-info-for-profiling", ROOT / BRANCHY]
    bench.run([*clang, "-o", "plain"])
    bench.run([bench.sonde, "record", "-o", "plain.sonde", "-F", "4999", "--", "./plain"])
    bench.run([bench.sonde, "export", "plain.sonde", "-o", "plain.afdo"])
    bench.run([*clang, "-fprofile-sample-use=plain.afdo", "-o", "tuned"])
    compare_times(
        bench,
        "A branchy interpreter, built with its `llvm-sample` profile",
        ["./tuned", BRANCHY_ROUNDS],
        "clang -O2",
        ["./plain", BRANCHY_ROUNDS],
        None,
    )


def run(bench: Bench) -> None:
    measure_text(bench)
    measure_data(bench)
    measure_llvm_sample(bench)
