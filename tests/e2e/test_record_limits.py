"""Recordings at the stated limits and past them, each under a cap on memory and time."""

import os
import re

import pytest

from support.engines import engine_flags
from support.formats import page_header
from support.recording import stacks_through, warnings, whole_stacks_through

KIB = 1 << 10
TRUNCATED = "[truncated]"


@pytest.fixture
def past_limits(program):
    return program("past_limits.c", "-fno-optimize-sibling-calls")


def deepest_stacks(sonde, command, *flags, metric="samples"):
    """The stacks at the bottom of a command. Those that are cut must have been counted."""
    profile = sonde.capped().record(command, "-F", 49, *flags)
    stacks = stacks_through(sonde.stacks(profile, "--metric", metric), "at_the_bottom")
    cut = sum(count for stack, count in stacks.items() if stack[0] == TRUNCATED)
    assert metric != "samples" or sum(sonde.json("info", profile)["truncated"].values()) >= cut
    return stacks


def roots(stacks):
    return {stack[0] for stack in stacks}


@pytest.mark.parametrize(
    ("engine", "metric"), [("bpf", "samples"), ("timer", "samples"), (None, "allocations")]
)
def test_a_stack_is_whole_up_to_8192_frames_and_cut_past_them(sonde, past_limits, engine, metric):
    flags = engine_flags(engine) if engine else ["--heap=all"]
    within = deepest_stacks(sonde, [past_limits, "frames", 8150], *flags, metric=metric)
    assert {(stack[0], stack.count("recurse")) for stack in within} == {("_start", 8150)}
    past = deepest_stacks(sonde, [past_limits, "frames", 100_000], *flags, metric=metric)
    assert roots(past) == {TRUNCATED}
    assert max(stack.count("recurse") for stack in past) >= 8150


@pytest.mark.parametrize(
    ("engine", "kind", "limit_kib"),
    [
        ("perf", "stack", 64),
        ("ptrace", "stack", 1024),
        ("ptrace", "coroutine", 128),
        ("bpf", "coroutine", 128),
    ],
)
def test_a_stack_is_whole_up_to_the_size_that_is_copied(
    sonde, past_limits, engine, kind, limit_kib
):
    def roots_with(kib):
        return roots(deepest_stacks(sonde, [past_limits, kind, kib], *engine_flags(engine)))

    (root,) = roots_with(limit_kib - 8)
    assert root != TRUNCATED
    # Once the kernel has the rules it needs no copy, so `bpf` may cut no stack at all.
    past = roots_with(limit_kib + 8)
    assert past <= {root, TRUNCATED} if engine == "bpf" else past == {TRUNCATED}


@pytest.mark.parametrize(
    ("flags", "metric"), [(["--engine", "timer"], "samples"), (["--heap=all"], "allocations")]
)
@pytest.mark.parametrize("frames", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_the_library_copies_63_kib_of_a_stack_without_rules(sonde, program, flags, metric, frames):
    build = ("-g0", "-fno-asynchronous-unwind-tables", "-fno-optimize-sibling-calls")
    subject = program("past_limits.c", *build, frames)

    def callers_with(kib):
        stacks = deepest_stacks(sonde, [subject, "stack", kib], *flags, metric=metric)
        return {(stack[0], stack[stack.index("at_the_bottom") - 1]) for stack in stacks}

    whole, cut = {("_start", "use_stack")}, {(TRUNCATED, "use_stack"), (TRUNCATED, TRUNCATED)}
    assert callers_with(56) == whole
    assert callers_with(72) <= (whole if "-fno-" in frames else cut)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "limit", "mib"), [("blocks", 2**27, 8 * KIB), ("sites", 2**23, 6 * KIB)]
)
def test_allocations_past_the_heaps_limits_are_counted_as_missing(
    sonde, past_limits, kind, limit, mib
):
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if memory < 14 << 30:
        pytest.skip("this needs a machine with 16 GiB of memory")
    made = limit + 2**16
    capped = sonde.capped(mib, cpu_seconds=600)
    profile = capped.record([past_limits, kind, made], "--heap=all", "-F", 19, timeout=1800)
    missing = re.search(
        r"([\d,]+) allocations or frees were not recorded", warnings(sonde, profile)
    )
    recorded = sonde.json("report", profile, "--metric", "allocations")["total"]
    # A recorder that a busy machine holds up for long misses more, and says so too.
    assert limit / 2 < recorded <= limit
    assert recorded + int(missing[1].replace(",", "")) >= made


@pytest.mark.parametrize(
    ("flag", "filler_kib", "whole", "cut"),
    [
        ("-fno-asynchronous-unwind-tables", 4 * KIB - 8, ["before_filler", "after_filler"], []),
        ("-fno-asynchronous-unwind-tables", 16 * KIB, ["before_filler"], ["after_filler"]),
        ("-static", 504, ["before_filler", "after_filler"], []),
        ("-static", 520, [], ["before_filler", "after_filler"]),
    ],
)
def test_code_without_rules_is_analysed_up_to_the_limits(
    sonde, program, flag, filler_kib, whole, cut
):
    subject = program("binaries/long_assembly.c", "-g0", flag, f"-DFILLER={filler_kib * KIB}")
    stacks = sonde.stacks(sonde.capped().record([subject], "--engine", "ptrace", "-F", 199))
    for name in whole:
        callers = {s[s.index(name) - 1] for s in whole_stacks_through(stacks, name)}
        assert callers == {"main"}
    for name in cut:
        found = stacks_through(stacks, name)
        assert max(found, key=found.get) == (TRUNCATED, name)
        # At a function's first and last instructions, its caller is found without rules.
        assert {stack[-2] for stack in found} <= {TRUNCATED, "main"}


@pytest.mark.parametrize(("length", "is_demangled"), [(8 * KIB - 8, True), (8 * KIB, False)])
def test_a_symbol_past_the_limit_stays_mangled(sonde, length, is_demangled):
    name = "n" * length
    (sonde.folder / "long.cpp").write_text(f"void {name}() {{}}\nint main() {{}}\n")
    sonde.execute("g++", "long.cpp", "-o", "long")
    mangled = f"_Z{length}{name}v"
    address = re.search(rf"(\w+) T {mangled}", sonde.execute("nm", "long").stdout)[1]
    answer = sonde.capped().run("symbolize", "--addresses", "long", input=f"0x{address}\n").stdout
    assert (f"{name}()" if is_demangled else mangled) in answer


def test_a_source_line_past_the_limit_is_cut(sonde):
    line = "int main(void) { for (volatile int i = 0; i < 200000000;) i++; } //".ljust(500, "k")
    source = sonde.folder / "wide.c"
    source.write_text(f"{line}{'z' * (1 << 20)}\n")
    sonde.execute("gcc", "-g", source, "-o", "wide")
    profile = sonde.capped().record(["./wide"])
    source.unlink()
    assert [text for *_, text in page_header(sonde, profile)["sourceLines"]] == [line]
