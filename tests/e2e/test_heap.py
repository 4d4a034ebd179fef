"""`record --heap`, against programs that allocate known amounts."""

import math
import re
import signal
import subprocess

import pytest

from support.engines import each_engine, engine_flags, unprivileged_user
from support.needs import need_tools
from support.truth import SIGMAS

LEAKS = {
    "leak_malloc": 1001,
    "leak_calloc": 1002,
    "leak_realloc": 1003,
    "leak_reallocarray": 1004,
    "leak_aligned_alloc": 1024,
    "leak_memalign": 1006,
    "leak_valloc": 1007,
    "leak_strdup": 12,
    "leak_posix_memalign": 1008,
    "fail_to_grow": 1009,
}
ALIKE = {"left_twin": 20_000, "right_twin": 40_000, "deeper": 2_000_000}
SHAPE_FLAGS = ("-fno-builtin", "-fno-optimize-sibling-calls")
SQL = """create table t(a, b);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 20000)
insert into t select i, printf('%d-%d', i, i * i) from n;
create index by_b on t(b); select count(*) from t where b like '%7%';"""


@pytest.fixture
def shapes(program):
    return program("runtime/heap_shapes.c", *SHAPE_FLAGS)


@pytest.fixture
def plugin(program):
    return program("runtime/heap_plugin.cpp", "-shared", "-fPIC", name="plugin.so")


def totals(sonde, profile, metric, *flags):
    rows = sonde.rows(profile, "--metric", metric, *flags)
    return {name: row["total"] for name, row in rows.items() if row["total"]}


def only(names, values):
    return {name: values.get(name, 0) for name in names}


def warnings(sonde, profile):
    return " ".join(sonde.json("info", profile)["warnings"])


@each_engine
def test_exact_mode_counts_every_form_of_malloc_to_the_byte(sonde, shapes, engine):
    profile = sonde.record([shapes, "family"], "--heap=all", *engine_flags(engine))
    leaked = totals(sonde, profile, "leaked")
    assert only(LEAKS, leaked) == LEAKS
    assert leaked["_start"] == sum(LEAKS.values())
    allocated = totals(sonde, profile, "allocated")
    assert (allocated["churn"], allocated["leak_realloc"]) == (50_000, 1010)
    assert totals(sonde, profile, "allocations")["main"] == 1000 + len(LEAKS) + 1
    report = sonde.json("report", profile)
    assert (report["metric"], report["exact"]) == ("allocated", True)


def test_it_needs_no_privilege(sonde, shapes):
    profile = sonde.record([shapes, "family"], "--heap=all", user=unprivileged_user())
    assert only(LEAKS, totals(sonde, profile, "leaked")) == LEAKS


def test_peak_is_what_was_held_at_the_highest_point(sonde, shapes):
    profile = sonde.record([shapes, "peak"], "--heap=all")
    parts = ("before_peak", "through_peak", "at_peak", "after_peak")
    assert [*only(parts, totals(sonde, profile, "peak")).values()] == [0, 200_000, 1_000_000, 0]
    assert [*only(parts, totals(sonde, profile, "leaked")).values()] == [0, 0, 0, 500_000]
    assert only(["at_peak", "through_peak"], totals(sonde, profile, "churn")) == {
        "at_peak": 0,
        "through_peak": 0,
    }


def test_blocks_freed_by_other_threads_are_followed(sonde, shapes):
    profile = sonde.record([shapes, "threads"], "--heap=all")
    assert totals(sonde, profile, "allocations")["exchange_blocks"] == 400_000
    assert totals(sonde, profile, "leaked")["exchange_blocks"] == 24
    assert totals(sonde, profile, "churn")["exchange_blocks"] > 24 * 400_000 * 0.9


def test_stacks_that_look_alike_are_told_apart(sonde, shapes):
    allocated = totals(sonde, sonde.record([shapes, "alike"], "--heap=all"), "allocated")
    assert only(ALIKE, allocated) == ALIKE
    assert allocated["pad_stack"] == 2_002_000


def test_the_program_runs_on_when_the_recorder_is_killed(sonde, shapes):
    command = ("record", "--heap=all", "--", shapes, "orphan")
    recorder = sonde.start(*command, stdin=subprocess.PIPE)
    assert recorder.stdout.readline() == "started\n"
    recorder.kill()
    recorder.wait()
    assert recorder.communicate("go\n", timeout=240)[0] == "finished\n"


def test_sampling_has_no_bias_by_size_or_rhythm(sonde, shapes):
    profile = sonde.record([shapes, "sampled"], "--heap")

    def assert_estimate(measured, count, size, unit):
        chance = 1 - math.exp(-(size + 1) / (128 * 1024))
        assert abs(measured - count * unit) <= SIGMAS * unit * math.sqrt(count / chance)

    allocated, allocations = (totals(sonde, profile, name) for name in ("allocated", "allocations"))
    for name, count, size in (
        ("small_blocks", 4000 * 1024, 32),
        ("medium_blocks", 4000 * 16, 2048),
        ("large_blocks", 4000, 65536),
    ):
        assert_estimate(allocated[name], count, size, size)
        assert_estimate(allocations[name], count, size, 1)
    leaked = totals(sonde, profile, "leaked")
    assert_estimate(leaked["medium_blocks"], 2000 * 16, 2048, 2048)
    assert "small_blocks" not in leaked
    row = sonde.rows(profile)["small_blocks"]
    assert row["share_low"] < row["share"] < row["share_high"]


def test_each_process_answers_for_its_own_blocks(sonde, shapes):
    profile = sonde.record([shapes, "children"], "--heap=all")
    names = ("leak_malloc", "leak_calloc", "leak_memalign", "leak_strdup")
    assert [*only(names, totals(sonde, profile, "allocated")).values()] == [1001, 1002, 1006, 12]
    assert [*only(names, totals(sonde, profile, "leaked")).values()] == [1001, 1002, 0, 12]
    assert [*only(names, totals(sonde, profile, "peak")).values()] == [1001, 1002, 1006, 0]


@pytest.mark.parametrize(("mode", "number"), [("crash", signal.SIGSEGV), ("kill", signal.SIGKILL)])
def test_a_sudden_end_loses_nothing(sonde, shapes, mode, number):
    profile = sonde.record([shapes, mode], "--heap=all", status=128 + number)
    leaked = totals(sonde, profile, "leaked")
    assert only(LEAKS, leaked) == LEAKS
    assert leaked["leak_big"] == 1 << 30


@each_engine
def test_a_library_keeps_its_names_after_it_is_unloaded(sonde, shapes, plugin, engine):
    profile = sonde.record([shapes, "plugin", plugin], "--heap=all", *engine_flags(engine))
    assert totals(sonde, profile, "leaked")["plugin_allocate"] == 4321


@pytest.mark.parametrize("allocator", ["libc", "jemalloc", "tcmalloc"])
def test_new_and_delete_reach_the_programs_allocator(sonde, program, allocator):
    library = {"libc": "-lc", "jemalloc": "-ljemalloc", "tcmalloc": "-ltcmalloc_minimal"}[allocator]
    built = program("runtime/heap_operators.cpp", "-Wl,--no-as-needed", library)
    result = sonde.run("record", "--heap=all", "--", built)
    assert result.stdout == allocator + "\n"
    leaked = totals(sonde, "profile.sonde", "leaked")
    assert leaked["leak_each_form"] == 4 * 101 + 3 * 512
    assert "delete_each_form" not in leaked
    assert totals(sonde, "profile.sonde", "allocated")["delete_each_form"] == 3 * (101 + 512)


def test_rusts_default_allocator_is_seen(sonde, stage):
    need_tools("rustc")
    sonde.execute("rustc", "-O", "-o", "vectors", stage / "programs/runtime/heap_vectors.rs")
    profile = sonde.record(["./vectors"], "--heap=all")
    assert totals(sonde, profile, "leaked")["leak_each_form"] == 5000 + 3000 + 256


@pytest.mark.parametrize(
    ("compiler", "flag"), [("musl-gcc", "-g0"), ("gcc", "-fno-asynchronous-unwind-tables")]
)
def test_code_without_unwind_tables_has_whole_stacks(sonde, program, compiler, flag):
    built = program("runtime/heap_shapes.c", *SHAPE_FLAGS, flag, compiler=compiler)
    profile = sonde.record([built, "alike"], "--heap=all")
    allocated = totals(sonde, profile, "allocated")
    assert only(ALIKE, allocated) == ALIKE
    assert allocated["main"] == sum(ALIKE.values()) + 2000
    assert "[truncated]" not in allocated


@pytest.mark.parametrize("flags", [["--heap"], ["--heap=all", "--engine", "timer"]])
def test_loading_throwing_and_forking_at_once_does_not_hang(sonde, program, plugin, flags):
    profile = sonde.record([program("runtime/heap_stress.cpp"), plugin], *flags)
    assert totals(sonde, profile, "leaked")["leak_in_child"] == 150 << 24


def test_the_programs_memory_does_not_grow_with_its_allocations(sonde, shapes):
    result = sonde.run("record", "--heap=all", "--", shapes, "loop")
    early_kib, late_kib = map(int, result.stdout.split())
    assert (late_kib - early_kib) * 1024 < 4_000_000  # less than a byte for each
    assert totals(sonde, "profile.sonde", "allocations")["churn"] == 4_200_000


def test_static_and_go_programs_are_refused_before_they_run(sonde, program):
    static = program("runtime/heap_shapes.c", "-static")
    result = sonde.run("record", "--heap", "--", static, "loop", status=125)
    assert "statically linked" in result.stderr
    assert result.stdout == ""
    need_tools("go")
    gofmt = sonde.execute("go", "env", "GOROOT", env={"HOME": sonde.folder}).stdout.strip()
    result = sonde.run("record", "--heap", "--", f"{gofmt}/bin/gofmt", status=None)
    assert "Go program" in result.stderr


def test_an_allocator_inside_the_program_is_named_as_the_cause(sonde, program):
    profile = sonde.record([program("runtime/own_malloc.c", "-fno-builtin")], "--heap=all")
    assert "has a malloc of its own" in warnings(sonde, profile)


def test_a_running_process_is_refused(sonde):
    sleeper = sonde.spawn("sleep", "600")
    result = sonde.run("record", "--heap", "-p", sleeper.pid, status=None)
    assert result.returncode != 0
    assert "needs a command" in result.stderr


@pytest.mark.slow
def test_sqlite_agrees_with_heaptrack(sonde):
    need_tools("heaptrack", "heaptrack_print", "sqlite3")
    command = ["sqlite3", ":memory:", SQL]
    profile = sonde.record(command, "--heap=all")
    sonde.execute("heaptrack", "-o", "theirs", *command)
    (theirs,) = sonde.folder.glob("theirs.*")
    for metric in ("allocations", "peak"):
        flags = ("--flamegraph-cost-type", metric, "-F", "stacks")
        sonde.execute("heaptrack_print", "-f", theirs, *flags)
        stacks = (sonde.folder / "stacks").read_text()
        # heaptrack brings libstdc++ into the process, and that allocates too.
        expected = sum(map(int, re.findall(r"__libc_start_main.* (\d+)$", stacks, re.MULTILINE)))
        measured = totals(sonde, profile, metric)["__libc_start_main"]
        assert measured == pytest.approx(expected, rel=0.01)
