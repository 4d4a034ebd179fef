"""The viewer beside speedscope in one Chromium: 1 million samples in 200,000 distinct stacks.

Sonde's page holds every sample's thread and time. speedscope gets the same stacks in its own
format and already summed, which spares it four fifths of the samples.
"""

import json
import shutil

from harness import ROOT, Bench

SPEEDSCOPE = "speedscope@1.25.0"
CORE_LIBRARIES = ("-lzstd", "-lxxhash", "-lprotobuf-c", "-lm")
NO_STALL_MS = 50
OTHER_STEPS = {
    "invert": "Invert",
    "table": "Open the table",
    "sandwich": "Show callers and callees",
    "graph": "Open the call graph",
    "timeline": "Open the timeline",
}


def write_profile(bench: Bench) -> None:
    flags = ["-D_GNU_SOURCE", f"-I{ROOT / 'src'}", str(bench.build / "libcore.a"), *CORE_LIBRARIES]
    bench.run([bench.compile("bench/programs/large_profile.c", *flags)], keep=True)
    shutil.move(bench.folder / "stdout", bench.folder / "large.sonde")


def time_in_browser(bench: Bench) -> dict[str, list[float]]:
    web = ROOT / "web"
    script = web / "node_modules" / ".cache" / "timing.mjs"
    options = ["--bundle", "--packages=external", "--platform=node", "--format=esm"]
    esbuild = web / "node_modules" / ".bin" / "esbuild"
    bench.run([esbuild, web / "bench" / "timing.ts", *options, f"--outfile={script}"])
    bench.run(["npm", "install", "--prefix", ".", "--no-audit", "--no-fund", SPEEDSCOPE])
    return json.loads(
        bench.run(["node", script, bench.folder, str(bench.repeats)], keep=True).stdout
    )


def run(bench: Bench) -> None:
    write_profile(bench)
    export = bench.run([bench.sonde, "export", "large.sonde", "-o", "page.html"])
    bench.run([bench.sonde, "export", "large.sonde", "-o", "stacks.folded"])
    bench.run([bench.sonde, "export", "stacks.folded", "-o", "stacks.speedscope.json"])
    times = time_in_browser(bench)

    bench.compare("First paint", "ms", times["sonde"], "speedscope", times["speedscope"], 0.5)
    bench.figure("Zoom, to the next frame", "ms", times["zoom"], NO_STALL_MS)
    bench.figure("A key of a search, to the next frame", "ms", times["search"], NO_STALL_MS)
    for step, title in OTHER_STEPS.items():
        bench.figure(title, "ms", times[step])
    bench.figure("Writing the page", "s", [export.seconds])
    ours, theirs = (bench.folder / name for name in ("page.html", "stacks.speedscope.json"))
    sizes = [ours.stat().st_size / 1e6], [theirs.stat().st_size / 1e6]
    bench.compare("The page with its data", "MB", sizes[0], "speedscope's data", sizes[1])
    empty = (bench.build / "web" / "viewer.html").stat().st_size
    bench.figure("The page without data", "KB", [empty / 1000], 300)
