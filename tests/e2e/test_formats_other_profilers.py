"""Files that other profilers write read to the figures of those profilers' own reports."""

import itertools
import os
import re
import shutil
from collections import Counter

import pytest

from support.formats import callgrind_annotate, column, saved, totals
from support.needs import IS_ROOT, need, need_tools

OWN = ("main", "often", "seldom", "burn", "even", "odd")
CALLS = {"often": 2, "seldom": 2, "burn": 14, "even": 3, "odd": 2}
WITH_FRAMES = ("-fno-omit-frame-pointer", "-fno-optimize-sibling-calls")


def own(figures):
    return {name: figure for name, figure in figures.items() if name in OWN and figure}


@pytest.fixture
def chores(program):
    return program("formats/chores.c", "-fno-optimize-sibling-calls")


def perf(sonde, *words, **options):
    need_tools("perf")
    need(IS_ROOT, "perf may need root")
    return sonde.execute("perf", *words, env={"HOME": sonde.folder}, **options)


def perf_record(sonde, *words, output="perf.data"):
    """Returns what perf wrote to standard output."""
    return perf(sonde, "record", "-N", "-o", output, "-e", "cpu-clock", *words, text=False).stdout


def perf_figures(sonde, path):
    """By event, the sum of periods and the samples; and the first event's periods by function."""
    text = perf(sonde, "script", "-i", path, "-G", "-F", "event,period,ip,sym").stdout
    events, functions = {}, Counter()
    for period, event, name in re.findall(r"^ *(\d+) +([\w-]+)\S*: +\w+ (.*)$", text, re.M):
        event = event.replace("cpu-clock", "cpu")
        total, count = events.get(event, (0, 0))
        events[event] = (total + int(period), count + 1)
        functions[name] += int(period) * (event == "cpu")
    return events, functions


def assert_stacks_are_whole(stacks):
    in_burn = {stack: count for stack, count in stacks.items() if stack[-1] == "burn"}
    endings = (("main", "often", "burn"), ("main", "seldom", "burn"))
    whole = sum(count for stack, count in in_burn.items() if stack[-3:] in endings)
    assert whole > 0.9 * sum(in_burn.values()) > 0


RECORDINGS = {
    "stack copies": ["--call-graph", "dwarf"],
    "compressed": ["--call-graph", "dwarf,16384", "-z"],
    "two events": ["--call-graph", "dwarf", "-e", "page-faults/period=3/"],
    "a pipe": ["--call-graph", "dwarf"],
}


@pytest.mark.parametrize("case", RECORDINGS)
def test_perf_data_has_perfs_figures_and_whole_stacks(sonde, chores, case):
    path = sonde.folder / "perf.data"
    words = ["-F", "2000", *RECORDINGS[case], chores]
    if case == "a pipe":
        path.write_bytes(perf_record(sonde, *words, output="-"))
    else:
        perf_record(sonde, *words)
    events, functions = perf_figures(sonde, path)
    assert len(events) == 1 + (case == "two events")
    assert totals(sonde, path) == {**events, "samples": (events["cpu"][1],) * 2}
    assert own(column(sonde, path, "self", "--no-inline")) == own(functions)
    assert_stacks_are_whole(sonde.stacks(path, "--no-inline"))
    assert "count_to" in sonde.rows(path)
    from_pipe = sonde.run("export", "-", "-f", "folded", input=path.read_bytes(), text=False)
    assert from_pipe.stdout.decode() == sonde.run("export", path, "-f", "folded").stdout


@pytest.mark.parametrize("graph", [["-g"], []], ids=["call chains", "no stacks"])
def test_perf_data_and_its_text_agree(sonde, program, graph):
    binary = program("formats/chores.c", "-O0", *WITH_FRAMES)
    perf_record(sonde, "-c", "500000", *graph, binary, "5000000")
    text = saved(sonde, perf(sonde, "script", "-i", "perf.data", "--no-inline", text=False).stdout)
    assert totals(sonde, text) == totals(sonde, "perf.data")
    figures = [own(column(sonde, path, "self", "--no-inline")) for path in (text, "perf.data")]
    assert figures[0] == figures[1] != {}
    for path in (text, "perf.data") if graph else ():
        assert_stacks_are_whole(sonde.stacks(path, "--no-inline"))
    if not graph:
        report = sonde.run("report", "perf.data")
        advice = " ".join((report.stdout + report.stderr).split())
        assert "perf record --call-graph dwarf" in advice and "Record as root" not in advice


def test_any_choice_of_perf_scripts_fields_gives_the_same_counts(sonde, program):
    binary = program("formats/chores.c", "-O0", *WITH_FRAMES)
    perf_record(sonde, "-g", "-d", "--sample-cpu", binary, "5000000")
    counts = ("self", "--no-inline", "--metric", "samples")
    truth = own(column(sonde, "perf.data", *counts))
    choices = ["+pid,+misc,+addr", "comm,tid,ip,sym", "ip,sym,dso", "comm,tid,event,ip,sym"]
    for fields, stacks in itertools.product([*choices, "comm,time,period,ip,sym"], ([], ["-G"])):
        words = ["script", "-i", "perf.data", "--header", "--no-inline", "-F", fields, *stacks]
        text = saved(sonde, perf(sonde, *words, text=False).stdout)
        assert own(column(sonde, text, *counts)) == truth, words


def test_perf_data_of_a_program_built_again_gets_no_false_names(sonde, chores, program):
    binary = shutil.copy(chores, sonde.folder)
    perf_record(sonde, binary)
    shutil.copy(program("formats/chores.c", "-O0", *WITH_FRAMES), binary)
    result = sonde.run("export", "perf.data", "-f", "folded")
    assert "chores+0x" in result.stdout
    assert "burn" not in result.stdout
    assert "not on this machine" in result.stderr


def linked_with(program, library, *flags):
    need(os.path.exists("/usr/include/gperftools/profiler.h"), "gperftools is not installed")
    need_tools("google-pprof")
    return program("formats/chores.c", *WITH_FRAMES, *flags, "-Wl,--no-as-needed", f"-l{library}")


@pytest.mark.parametrize("linking", ["-pie", "-no-pie"])
def test_a_gperftools_cpu_profile_has_pprofs_figures(sonde, program, linking):
    binary = linked_with(program, "profiler", linking)
    settings = {"CPUPROFILE": "cpu.prof", "CPUPROFILE_FREQUENCY": 250}
    sonde.execute(binary, "60000000", env=settings)
    text = sonde.execute("google-pprof", "--text", binary, "cpu.prof").stdout
    assert totals(sonde, "cpu.prof")["samples"][0] == int(re.search(r"Total: (\d+)", text)[1])
    inlined = int(re.search(r"^ *(\d+) .* count_to", text, re.M)[1])
    assert column(sonde, "cpu.prof", "self", "--metric", "samples")["count_to"] == inlined
    assert_stacks_are_whole(sonde.stacks("cpu.prof", "--no-inline"))

    moved = saved(sonde, (sonde.folder / "cpu.prof").read_bytes().replace(b"/tmp/", b"/not/"))
    assert "burn" not in sonde.rows(moved)
    assert "burn" in sonde.rows(moved, "--binary", binary)


def test_a_gperftools_heap_profile_is_exact(sonde, program):
    binary = linked_with(program, "tcmalloc")
    sonde.execute(binary, "1", env={"HEAPPROFILE": "heap"})
    [path] = sonde.folder.glob("heap.*.heap")
    stated = map(int, re.findall(r"\d+", path.read_text().splitlines()[0]))
    names = ("inuse_objects", "inuse_space", "alloc_objects", "alloc_space")
    assert [totals(sonde, path)[name][0] for name in names] == list(stated)
    allocated = own(column(sonde, path, "total", "--metric", "allocated"))
    assert allocated == {"main": 3000, "often": 2000, "seldom": 1000}
    assert own(column(sonde, path, "total")) == {"main": 2000, "often": 2000}


@pytest.mark.parametrize("linking", ["-pie", "-no-pie"])
def test_gmon_and_gprofs_report_have_gprofs_figures(sonde, program, linking):
    need_tools("gprof")
    binary = program("formats/chores.c", "-pg", linking, *WITH_FRAMES)
    sonde.execute(binary, "60000000")
    report = sonde.execute("gprof", binary).stdout
    flat = re.findall(r"^ *[\d.]+ +[\d.]+ +([\d.]+) .* (\w+)$", report, re.M)
    seconds = {name: float(self) for self, name in flat}
    for source in (["gmon.out", "--binary", binary], [saved(sonde, report)]):
        assert own(column(sonde, source[0], "calls", *source[1:])) == CALLS
        rows = sonde.rows(*source)
        for name in CALLS:
            # A bin at a function's edge may be split another way.
            assert rows[name]["self"] / 1e9 == pytest.approx(seconds[name], abs=0.025), name
        assert rows["often"]["total"] == pytest.approx(rows["burn"]["self"] * 12 / 14, abs=5e7)
    other = sonde.run("report", "gmon.out", "--binary", sonde.path, status=2)
    assert "was not written by" in other.stderr


@pytest.mark.parametrize(
    "flags",
    [[], ["--dump-instr=yes", "--collect-jumps=yes", "--cache-sim=yes"], ["--compress-strings=no"]],
    ids=["plain", "instructions", "uncompressed"],
)
def test_callgrinds_file_has_callgrind_annotates_figures(sonde, chores, flags):
    need_tools("valgrind")
    sonde.execute(
        "valgrind", "--tool=callgrind", "--callgrind-out-file=out", *flags, chores, "1000"
    )
    _, costs = callgrind_annotate(sonde, "out", "--show=Ir")
    stated = re.search(r"^totals: (\d+)", (sonde.folder / "out").read_text(), re.M)
    assert totals(sonde, "out")["Ir"][0] == int(stated[1])
    assert own(column(sonde, "out", "self")) == own(costs)
    assert own(column(sonde, "out", "calls")) == {"main": 1, **CALLS}
    _, inclusive = callgrind_annotate(sonde, "out", "--show=Ir", "--inclusive=yes")
    rows = sonde.rows("out")
    for name in ("often", "seldom"):
        assert rows[name]["total"] == inclusive[name]
    assert not sonde.json("info", "out")["warnings"]
    assert_stacks_are_whole(sonde.stacks("out"))


def test_gdbs_backtraces_are_a_sample_each(sonde, chores):
    need_tools("gdb")
    orders = ["break odd", "run", "thread apply all bt full", "continue", "bt", "frame 2", "kill"]
    words = [word for order in orders for word in ("-ex", order)]
    log = sonde.execute("gdb", "-nx", "-batch", *words, "--args", chores, "1").stdout
    assert sonde.stacks(saved(sonde, log), "--no-inline") == {
        ("main", "even", "odd"): 1,
        ("main", "even", "odd", "even", "odd"): 1,
    }
