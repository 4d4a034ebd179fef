"""Naming 100,000 addresses with their inlined frames, beside llvm-symbolizer."""

import random
import shutil
import sys
from pathlib import Path

from harness import ROOT, Bench, Cost

sys.path.append(str(ROOT / "tests" / "e2e"))

from support.binaries import (  # noqa: E402
    address_lines,
    build_id,
    by_build_id,
    functions_of,
    parse_frames,
)
from support.llvm_answers import disagreements, sample_code  # noqa: E402

ADDRESSES = 100_000
ADDRESSES_CHECKED = 3_000
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")


def measure(bench: Bench, title: str, binary: Path) -> None:
    debug_file = by_build_id(Path("/usr/lib/debug"), build_id(binary))
    functions = functions_of(debug_file if debug_file.exists() else binary)
    samples = sample_code(functions, ADDRESSES, random.Random(1))
    addresses = bench.folder / "addresses"
    addresses.write_text(address_lines(address for address, _ in samples))
    del functions, samples[ADDRESSES_CHECKED:]
    sonde = (bench.sonde, "symbolize", "--addresses", binary)

    def from_scratch(keep: bool = False) -> Cost:
        shutil.rmtree(bench.folder / "cache", ignore_errors=True)
        return bench.run(sonde, keep=keep, stdin=addresses)

    cold, cached, peer = bench.interleave(
        from_scratch,
        lambda: bench.run(sonde, stdin=addresses),
        lambda: bench.run(["llvm-symbolizer", "-e", binary], stdin=addresses),
    )
    for what, unit, ours, field, at_most in [
        ("cold", "s", cold, "seconds", 1 / 2),
        ("cached", "s", cached, "seconds", 1 / 20),
        ("memory, cold", "MiB", cold, "peak_mib", 1),
    ]:
        mine, theirs = ([getattr(cost, field) for cost in costs] for costs in (ours, peer))
        bench.compare(f"{title}: {what}", unit, mine, "llvm-symbolizer", theirs, at_most)

    if from_scratch(keep=True).stdout != bench.run(sonde, keep=True, stdin=addresses).stdout:
        raise RuntimeError(f"the cache changes an answer for {binary}")
    addresses.write_text(address_lines(address for address, _ in samples))
    answers = parse_frames(bench.run(sonde, keep=True, stdin=addresses).stdout)
    differing = len(disagreements(binary, samples, answers))
    bench.figure(f"{title}: answers that differ, of {len(samples):,}", "", [differing], 0)


def run(bench: Bench) -> None:
    python = next(Path("/usr/bin").glob("python3.*[0-9]d"))
    measure(bench, "100,000 addresses in CPython (C)", python)
    measure(bench, "100,000 addresses in librados (C++)", (LIBRARIES / "librados.so.2").resolve())
