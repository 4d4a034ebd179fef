"""Unwinding a stack copy in user space, per frame, beside libdw and libunwind with its cache."""

from harness import ROOT, Bench


def run(bench: Bench) -> None:
    unwinder = [str(path) for path in sorted((ROOT / "src" / "unwind").glob("*.c"))]
    peers = ["-ldw", "-lunwind-x86_64", "-lunwind"]
    flags = ["-D_GNU_SOURCE", f"-I{ROOT / 'src'}", *unwinder, *peers]
    program = bench.compile("bench/programs/unwinders.c", *flags)

    def nanoseconds() -> dict[str, float]:
        lines = bench.run([program], env={"DEBUGINFOD_URLS": ""}, keep=True).stdout.splitlines()
        return {name: float(value) for name, value in map(str.split, lines)}

    (runs,) = bench.interleave(nanoseconds)
    ours = [result["sonde"] for result in runs]
    for peer, target in (("libdw", 1 / 10), ("libunwind", 1 / 2)):
        theirs = [result[peer] for result in runs]
        bench.compare("Unwinding a stack copy, per frame", "ns", ours, peer, theirs, target)
