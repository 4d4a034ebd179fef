"""Other tools open what Sonde writes, and find the same figures in it."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from support.formats import SEEDS, callgrind_annotate, column, folded_of, saved, totals
from support.needs import need_tools

GPROF2DOT_VERSION = "2024.6.6"
DOWNLOAD_PAUSES = (0, 5, 15, 45)  # seconds before each try
ODD_NAMES = b'main;a"b\\c</script>;(1) x=y;\x1b[2J\xff 5\nmain;f;f;g;f 2\n'


@pytest.fixture(scope="module")
def recording(module_sonde, program):
    chores = program("formats/chores.c", "-fno-optimize-sibling-calls")
    return module_sonde.record([chores, "60000000"])


def exported(sonde, source, name, *flags):
    sonde.run("export", source, "-o", name, *flags)
    return sonde.folder / name


def go_pprof(sonde, *words):
    need_tools("go")
    home = {"HOME": sonde.folder, "GOTOOLCHAIN": "local", "GOCACHE": sonde.folder / "go"}
    return sonde.execute("go", "tool", "pprof", "-symbolize=none", *words, env=home).stdout


def pprof_top(sonde, path, *flags):
    """The flat and cumulative costs by function."""
    text = go_pprof(sonde, "-top", "-nodefraction=0", "-nodecount=9999", *flags, path)
    row = r"^ *(\d+)[a-zB]* +\S+% +\S+% +(\d+)[a-zB]* +\S+% +(.*?)(?: \((?:partial-)?inline\))?$"
    flat, cumulative = Counter(), Counter()
    for own, total, name in re.findall(row, text, re.M):
        flat[name] += int(own)
        cumulative[name] += int(total)
    return +flat, cumulative


def test_pprof_finds_equal_costs_with_inlines_lines_mappings_and_threads(sonde, recording):
    path = exported(sonde, recording, "out.pb.gz")
    flat, cumulative = pprof_top(sonde, path, "-unit=ns")
    assert sum(flat.values()) == totals(sonde, recording)["cpu"][0]
    for name in ("main", "often", "burn", "count_to"):
        assert cumulative[name] == sonde.rows(recording)[name]["total"]
    counts, _ = pprof_top(sonde, path, "-sample_index=samples")
    assert sum(counts.values()) == totals(sonde, recording)["samples"][0]

    raw = go_pprof(sonde, "-raw", path)
    assert re.search(r"count_to \S*chores.c:\d+.*\n +burn \S*chores.c:\d+", raw)
    assert re.search(r"^1: \S+ \S+/chores [0-9a-f]{40}", raw, re.M)
    assert "thread_comm:[chores]" in raw
    assert folded_of(sonde, path, "--lines", "--per-thread") == folded_of(
        sonde, recording, "--lines", "--per-thread"
    )


def test_pprof_finds_each_metric_and_sonde_reads_what_pprof_writes(sonde):
    path = exported(sonde, SEEDS / "perf_script/two-events.txt", "out.pb.gz")
    assert pprof_top(sonde, path)[0] == {"leaf": 1000, "vfs_read": 1}
    assert pprof_top(sonde, path, "-sample_index=page-faults")[0] == {"helper": 7}
    go_pprof(sonde, "-proto", "-output=theirs.pb.gz", path, path)
    assert totals(sonde, "theirs.pb.gz")["cycles"] == (2002, 4)
    go_pprof(sonde, "-callgrind", "-output=theirs.callgrind", path)
    assert column(sonde, "theirs.callgrind", "self") == {"leaf": 1000, "vfs_read": 1}


def test_callgrind_annotate_finds_equal_costs(sonde, recording):
    path = exported(sonde, recording, "out.callgrind")
    total, costs = callgrind_annotate(sonde, path)
    _, inclusive = callgrind_annotate(sonde, path, "--inclusive=yes")
    rows = sonde.rows(recording)
    assert total == totals(sonde, recording)["cpu"][0]
    assert costs["count_to"] == rows["count_to"]["self"]
    for name in ("often", "burn", "even"):
        assert inclusive[name] == rows[name]["total"], name


def test_callgrind_output_has_the_counts_of_calls(sonde, program):
    binary = program("formats/chores.c", "-pg", "-fno-optimize-sibling-calls")
    path = exported(sonde, sonde.record([binary], "--calls"), "out.callgrind")
    need_tools("callgrind_annotate")
    tree = sonde.execute("callgrind_annotate", "--tree=caller", "--threshold=100", path).stdout
    assert re.search(r"< \S*:often \(12x\)", tree)
    assert column(sonde, path, "calls")["burn"] == 14


def install_gprof2dot(folder):
    """Debian has no gprof2dot, so it comes from conda-forge or else from PyPI."""
    shutil.rmtree(folder, ignore_errors=True)
    if shutil.which("micromamba"):
        steps = [["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", "--no-deps"]]
    else:
        steps = [[sys.executable, "-m", "venv", folder], [folder / "bin/pip", "install", "-q"]]
    steps[-1].append(f"gprof2dot=={GPROF2DOT_VERSION}")
    for step in steps:
        subprocess.run(step, stdin=subprocess.DEVNULL, check=False)


@pytest.fixture(scope="module")
def gprof2dot():
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    folder = cache / "sonde-tools" / f"gprof2dot-{GPROF2DOT_VERSION}"
    for pause in DOWNLOAD_PAUSES:
        if not any(folder.rglob("gprof2dot.py")):
            time.sleep(pause)
            install_gprof2dot(folder)
    script = next(folder.rglob("gprof2dot.py"), None)
    assert script, "gprof2dot could not be downloaded"
    return script


@pytest.mark.slow
def test_gprof2dot_finds_equal_shares(sonde, gprof2dot):
    source = saved(sonde, "main;a;leaf 50\nmain;b;leaf 10\nmain;b 15\nmain;f;g;f 25\n")
    path = exported(sonde, source, "out.callgrind")
    dot = sonde.execute(sys.executable, gprof2dot, "-f", "callgrind", "-n0", "-e0", path).stdout
    found = re.findall(r"\\n(\w+)\\n([\d.]+)%\\n\(([\d.]+)%\)", dot)
    shares = {name: (float(total), float(self)) for name, total, self in found}
    del shares["g"]  # a graph cannot tell a cycle's members' totals apart
    assert shares == {
        "main": (100, 0),
        "a": (50, 0),
        "b": (25, 15),
        "leaf": (60, 60),
        "f": (25, 25),
    }


def speedscope_stacks(document):
    names = [frame["name"] for frame in document["shared"]["frames"]]
    stacks = Counter()
    for profile in document["profiles"]:
        assert profile["endValue"] == sum(profile["weights"])
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            stacks[tuple(names[frame] for frame in stack)] += weight
    return stacks


def gecko_stacks(document):
    assert document["meta"]["version"] == 24
    stacks = Counter()
    for thread in document["threads"]:
        samples, table, frames = (
            [dict(zip(thread[name]["schema"], row, strict=True)) for row in thread[name]["data"]]
            for name in ("samples", "stackTable", "frameTable")
        )
        paths = []
        for node in table:
            name = thread["stringTable"][frames[node["frame"]]["location"]]
            paths.append((*(() if node["prefix"] is None else paths[node["prefix"]]), name))
        times = [sample["time"] for sample in samples]
        assert times == sorted(times)
        stacks.update(paths[sample["stack"]] for sample in samples)
    return stacks


def test_the_json_formats_hold_the_recordings_stacks(sonde, recording):
    speedscope = json.loads(exported(sonde, recording, "a.speedscope.json").read_text())
    stacks = Counter()
    for stack, weight in sonde.stacks(recording, "--metric", "cpu").items():
        stacks[tuple(name.removesuffix("_[k]") for name in stack)] += weight
    assert speedscope_stacks(speedscope) == stacks
    gecko = json.loads(exported(sonde, recording, "a.firefox.json").read_text())
    total, count = totals(sonde, recording)["cpu"]
    assert sum(gecko_stacks(gecko).values()) == count
    assert gecko["meta"]["interval"] * count == pytest.approx(total / 1e6, rel=1e-4)


def test_odd_names_pass_every_parser(sonde):
    source = saved(sonde, ODD_NAMES)
    stacks = sonde.stacks(source)
    for name, parse in (("a.speedscope.json", speedscope_stacks), ("a.gecko.json", gecko_stacks)):
        assert parse(json.loads(exported(sonde, source, name).read_bytes())) == stacks
    assert sum(pprof_top(sonde, exported(sonde, source, "a.pb.gz"))[0].values()) == 7
    assert sonde.stacks("a.pb.gz") == stacks
    path = exported(sonde, source, "a.callgrind")
    assert callgrind_annotate(sonde, path, "--inclusive=yes")[1]["f"] == 2
    assert max(stacks, key=stacks.get) in sonde.stacks(path)


def test_clang_takes_branch_weights_from_the_sample_profile(sonde, program, stage):
    need_tools("llvm-profdata")
    flags = ["-gdwarf-4", "-fdebug-info-for-profiling"]
    recording = sonde.record([program("formats/branchy.c", *flags, compiler="clang"), "60000"])
    path = exported(sonde, recording, "branchy.afdo")
    assert re.search(
        r"^interpret:\d+:\d+\n(?: .*\n)* 3(\.\d+)?: step:\d+\n  \d", path.read_text(), re.M
    )
    shown = sonde.execute("llvm-profdata", "show", "--sample", "--function=interpret", path).stdout
    samples = int(re.search(r"Function: interpret: (\d+)", shown)[1])
    assert 0 < samples <= totals(sonde, recording)["samples"][0] + 1
    sonde.execute("llvm-profdata", "merge", "--sample", path, "-o", "branchy.prof")

    compile_to_ir = [
        "clang",
        "-O2",
        *flags,
        "-S",
        "-emit-llvm",
        "-o-",
        stage / "programs/formats/branchy.c",
    ]
    assert "branch_weights" not in sonde.execute(*compile_to_ir).stdout
    result = sonde.execute(
        *compile_to_ir, f"-fprofile-sample-use={path}", "-Rpass-analysis=sample-profile"
    )
    assert "branch_weights" in result.stdout
    assert re.search(r"Applied [1-9]\d* samples from profile", result.stderr)
