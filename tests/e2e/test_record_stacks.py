"""Whole stacks with the right names, in awkward and in real programs."""

import functools
import os
import random
import re

import pytest

from support.engines import with_engines
from support.needs import need_tools
from support.recording import assert_parts, recorded, stacks_through, whole_stacks_through

# These copy the stack for the recorder to walk, or walk it in the kernel.
walking_engines = with_engines("bpf", "perf", "ptrace")


@pytest.fixture(scope="module")
def shapes(module_sonde, program):
    @functools.cache
    def record(engine, *flags):
        profile, _ = recorded(module_sonde, engine, [program("recording/stack_shapes.c", *flags)])
        return module_sonde.stacks(profile), module_sonde.json("info", profile)

    return record


def assert_called_through(stacks, *path):
    """Every stack with the last function of `path` has just those callers, below `main`."""
    for stack in whole_stacks_through(stacks, path[-1]):
        start = stack.index("main") + 1
        assert stack[start : start + len(path)] == path


@with_engines("bpf", "ptrace")
def test_deep_recursion_and_large_frames_reach_the_root(shapes, engine):
    stacks, _ = shapes(engine)
    assert_called_through(stacks, "hold_large_array")
    assert_called_through(stacks, "recurse")
    at_bottom = stacks_through(whole_stacks_through(stacks, "recurse"), "at_the_bottom")
    assert {stack.count("recurse") for stack in at_bottom} == {2000}


def test_what_perf_cannot_reach_hangs_under_truncated_and_is_counted(shapes):
    stacks, info = shapes("perf")
    deep = stacks_through(stacks, "at_the_bottom")
    assert {stack[0] for stack in deep} == {"[truncated]"}
    cut = sum(count for stack, count in stacks.items() if stack[0] == "[truncated]")
    assert sum(info["truncated"].values()) == info["stacks"] - info["whole_stacks"]
    assert sum(info["truncated"].values()) == pytest.approx(cut, rel=0.05)


@walking_engines
def test_a_function_that_ends_in_a_call_is_still_the_caller(shapes, engine):
    assert_called_through(shapes(engine)[0], "end_in_a_call", "never_return")


@walking_engines
@pytest.mark.parametrize("handler", ["on_own_stack", "on_alternate_stack"])
def test_a_signal_handler_leads_to_the_interrupted_code(shapes, engine, handler):
    # perf reads the interrupted stack a moment later, and may miss the end of a handler.
    least_share = 0.5 if (engine, handler) == ("perf", "on_alternate_stack") else 0.95
    for stack in whole_stacks_through(shapes(engine)[0], handler, least_share):
        assert stack[stack.index("main") + 1] == "get_signal"


@with_engines("bpf", "perf")
def test_a_tiny_leaf_keeps_its_caller_with_frame_pointers(shapes, engine):
    assert_called_through(shapes(engine, "-O0")[0], "outer", "middle", "tiny_leaf")


@with_engines("bpf", "perf")
@pytest.mark.parametrize(
    "flags",
    [("-no-pie",), ("-static",), ("-static-pie",), ("-no-pie", "-Wl,-Ttext-segment=0x10000")],
    ids=["no-pie", "static", "static-pie", "low-base"],
)
def test_any_load_address_gives_the_same_stacks(sonde, program, engine, flags):
    # The last has more code than its base address.
    padding = ("-static",) if len(flags) > 1 else ()
    parts = program("recording/three_parts.c", *flags, *padding)
    profile, _ = recorded(sonde, engine, [parts, 0.1])
    assert_called_through(sonde.stacks(profile), "large_part")


def test_runs_at_different_addresses_merge(sonde, program):
    parts = program("recording/three_parts.c")
    profiles = [sonde.record([parts, 0.1]) for _ in range(2)]
    rows = [row for row in sonde.json("report", *profiles)["rows"] if row["name"] == "large_part"]
    assert [row["total"] for row in rows] == [
        sum(sonde.rows(profile)["large_part"]["total"] for profile in profiles)
    ]


def plugin(program, function, *flags):
    words = (f"-DWORK={function}", "-shared", "-fPIC", *flags)
    return program("recording/plugin.c", *words, name=f"lib{function}.so")


@walking_engines
def test_a_library_keeps_its_names_when_another_takes_its_address(sonde, program, engine):
    libraries = [plugin(program, name) for name in ("work_in_a", "work_in_b")]
    host = program("recording/plugin_host.c")
    profile, result = recorded(sonde, engine, [host, 0.3, *libraries])
    (_, in_a), (_, in_b) = map(str.split, result.stdout.splitlines())
    assert_parts(sonde, profile, {"work_in_a": float(in_a), "work_in_b": float(in_b)})


@with_engines("bpf", "perf")
def test_a_stripped_function_is_not_blamed_on_its_neighbour(sonde, program, engine):
    need_tools("nm")
    symbols = sonde.execute("nm", plugin(program, "hidden")).stdout
    start = int(re.search(r"(\w+) t hidden", symbols)[1], 16)
    stripped = plugin(program, "hidden", "-s")
    profile, _ = recorded(sonde, engine, [program("recording/plugin_host.c"), 0.1, stripped])
    stacks = sonde.stacks(profile)
    assert_called_through(stacks, "run_plugin", f"libhidden.so+{start:#x}")
    assert not any("idle_export" in stack for stack in stacks)


def real_command(sonde, name):
    if name == "python3":
        return ["/usr/bin/python3", "-c", "import json; [json.dumps([i]) for i in range(400000)]"]
    if name == "xz":
        (sonde.folder / "noise").write_text(random.Random(1).randbytes(700_000).hex())
        return ["xz", "-k", "-T1", "noise"]
    if name == "sqlite3":
        numbers = "with recursive n(i) as (select 1 union all select i + 1 from n limit 600000)"
        return [
            "sqlite3",
            ":memory:",
            f"{numbers} select count(distinct i * 7919 % 1000003) from n",
        ]
    (sonde.folder / "big.cpp").write_text('#include <regex>\nstd::regex pattern("a+");\n')
    return ["g++", "-S", "big.cpp", "-o", os.devnull]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("engine", "name"),
    [(engine, name) for engine in ("bpf", "perf") for name in ("python3", "xz", "sqlite3")]
    + [("bpf", "g++")],
)
def test_stacks_of_real_programs_reach_the_root(sonde, engine, name):
    need_tools(name)
    profile, _ = recorded(sonde, engine, real_command(sonde, name), "-F", 3999, "--no-source")
    info = sonde.json("info", profile)
    assert info["stacks"] > 200
    assert info["whole_share"] >= 0.995, info["truncated"]


def test_source_lines_travel_with_the_profile(sonde, stage):
    source = sonde.folder / "own" / "parts.c"
    source.parent.mkdir()
    source.write_text((stage / "programs/recording/three_parts.c").read_text())
    sonde.execute("gcc", "-O2", "-g", f"-I{stage}/programs/recording", source, "-o", "parts")
    kept, bare = sonde.record(["./parts", 0.1]), sonde.record(["./parts", 0.1], "--no-source")
    source.unlink()
    line = "return spin(0.5 * seconds);"
    assert line in sonde.run("annotate", "large_part", kept).stdout
    assert line not in sonde.run("annotate", "large_part", bare).stdout
