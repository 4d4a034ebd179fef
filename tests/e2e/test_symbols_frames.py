"""Stacks through frames that do not follow the common pattern."""

import re

import pytest

from support.binaries import (
    LEAST_SAMPLES,
    MOST_CUT_SAMPLES,
    assert_chain,
    count_with,
    holds,
    whole_stacks_with,
)
from support.engines import each_engine, engine_flags, with_engines
from support.needs import need_root, need_tools
from support.truth import assert_share


@pytest.fixture
def stacks_of(sonde, program, engine):
    def record(kind, *flags, source="binaries/frames.c", compiler=None):
        binary = program(source, *flags, compiler=compiler)
        return sonde.stacks(sonde.record([binary, kind], *engine_flags(engine)))

    return record


def whole_share(stacks):
    """Of the samples that have a user stack."""
    cut = count_with(stacks, "[truncated]")
    return 1 - cut / (stacks.total() - count_with(stacks, "[no user stack]"))


@each_engine
@pytest.mark.parametrize("kind", ["signal", "alternate_stack"])
def test_a_signal_handler_hangs_below_the_interrupted_code(stacks_of, kind, engine):
    stacks = stacks_of(kind)
    assert count_with(stacks, "handler", "target") >= LEAST_SAMPLES
    # `perf` reads the interrupted stack a moment later, and may miss the end of a handler.
    if (kind, engine) != ("alternate_stack", "perf"):
        for stack in whole_stacks_with(stacks, "target"):
            assert stack[0] == "_start" and holds(stack, ("main", "handle_signal", "interrupted"))
            assert stack.index("interrupted") < stack.index("handler")


@with_engines("perf")
def test_a_handler_on_an_alternate_stack_does_not_keep_its_first_caller(stacks_of):
    stacks = stacks_of("raise_in_turn")
    assert count_with(stacks, "raise_in_turn", "second_raiser") >= LEAST_SAMPLES, stacks


@each_engine
def test_a_realigned_frame_is_walked(stacks_of):
    assert_chain(stacks_of("realigned"), ("main", "realigned", "target"), "target")


@each_engine
@pytest.mark.parametrize("kind", ["in_register", "by_expression"])
def test_assembly_with_unusual_rules_is_walked(stacks_of, kind):
    assert_chain(stacks_of(kind), ("main", "repeat", kind), kind)


@each_engine
def test_a_frame_kept_in_a_scratch_register_is_walked_from_its_callee(stacks_of):
    chain = ("main", "repeat", "by_scratch", "careful_helper")
    assert_chain(stacks_of("by_scratch"), chain, "careful_helper")


@each_engine
def test_assembly_without_rules_is_walked_by_its_frame_pointer(stacks_of):
    stacks = stacks_of("bare_with_frame")
    assert count_with(stacks, "main", "repeat", "bare_with_frame") >= LEAST_SAMPLES, stacks
    for stack in stacks:
        if "bare_with_frame" in stack and stack[0] != "[truncated]":
            assert holds(stack, ("main", "repeat", "bare_with_frame"))


@each_engine
def test_assembly_that_cannot_be_walked_is_shown_as_truncated(sonde, program, engine):
    binary = program("binaries/frames.c")
    profile = sonde.record([binary, "bare_and_lost"], *engine_flags(engine))
    stacks = sonde.stacks(profile)
    assert count_with(stacks, "[truncated]", "bare_and_lost") >= LEAST_SAMPLES
    for stack in stacks:
        if "bare_and_lost" in stack and stack[0] != "[truncated]":
            assert holds(stack, ("main", "repeat", "bare_and_lost"))
    assert any(count > 0 for count in sonde.json("info", profile)["truncated"].values())


@with_engines("bpf", "perf")
def test_vfork_has_its_caller(stacks_of):
    need_root("sampling in the kernel")
    stacks = stacks_of("vfork")
    forking = [stack for stack in stacks if "vfork" in stack and stack[0] != "[truncated]"]
    assert sum(stacks[stack] for stack in forking) >= LEAST_SAMPLES, stacks
    assert all(holds(stack, ("main", "repeat", "spawn", "vfork")) for stack in forking), stacks


@each_engine
def test_a_stack_from_makecontext_is_whole(stacks_of):
    stacks = stacks_of("context")
    assert_chain(stacks, ("coroutine", "target"), "target", root=None)


@each_engine
def test_time_in_the_vdso_is_named_and_split_between_its_callers(sonde, program, engine):
    profile = sonde.folder / "clocks.sonde"
    command = [program("binaries/frames.c"), "clocks"]
    true_share = float(
        sonde.run("record", "-o", profile, *engine_flags(engine), "--", *command).stdout
    )
    report = sonde.json("report", profile)
    rows = {row["name"]: row for row in report["rows"]}
    first, second = rows["first_clock_reader"]["total"], rows["second_clock_reader"]["total"]
    assert_share(first / (first + second), true_share, report["effective_samples"])
    in_vdso = [row for row in report["rows"] if "vdso" in (row["module"] or "") and row["total"]]
    assert "clock_gettime" in max(in_vdso, key=lambda row: row["total"])["name"]
    for stack in whole_stacks_with(sonde.stacks(profile), "read_clocks"):
        assert stack[0] == "_start" and stack[stack.index("read_clocks") - 2] == "main", stack
    assert count_with(sonde.stacks(profile), "[truncated]", "clock_gettime") <= MOST_CUT_SAMPLES


@with_engines("bpf", "perf")
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_an_exception_in_flight_has_the_stack_that_threw_it(stacks_of, compiler):
    stacks = stacks_of("throw", "-std=c++20", source="binaries/control_flow.cpp", compiler=compiler)
    chain = ("main", "catcher", "passer", "thrower", "__cxa_throw", "_Unwind_RaiseException")
    stacks = type(stacks)({tuple(n.split("(")[0] for n in s): c for s, c in stacks.items()})
    assert count_with(stacks, *chain) >= LEAST_SAMPLES
    assert any(holds(s, ("catcher", "passer")) and "_Unwind_Resume" in s for s in stacks)
    assert whole_share(stacks) >= 0.9


@with_engines("bpf", "perf")
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_coroutine_has_its_own_name_below_what_resumed_it(stacks_of, compiler):
    stacks = stacks_of(
        "resume", "-std=c++20", source="binaries/control_flow.cpp", compiler=compiler
    )
    working = [";".join(stack) for stack in whole_stacks_with(stacks, "target()")]
    assert working
    for stack in working:
        assert re.search(r"main;resumer[^;]*;([^;]*resume[^;]*;)?worker\(int\);target", stack), (
            stack
        )


@with_engines("bpf", "perf")
@pytest.mark.slow
def test_the_assembly_in_libcrypto_is_walked(sonde, engine):
    need_tools("openssl")
    command = ["openssl", "speed", "-seconds", "1", "rsa2048"]
    assert whole_share(sonde.stacks(sonde.record(command, *engine_flags(engine)))) >= 0.97


@with_engines("bpf", "perf")
def test_the_assembly_in_gmp_is_walked_though_it_has_no_rules(sonde, program, engine):
    binary = program("binaries/big_numbers.c", "-Wl,--no-as-needed", "-l:libgmp.so.10")
    profile = sonde.record([binary], *engine_flags(engine))
    info = sonde.json("info", profile)
    assert info["truncated"].get("no unwind rules", 0) <= 0.1 * info["stacks"]
    assert count_with(sonde.stacks(profile), "main", "__gmpz_fac_ui") >= LEAST_SAMPLES
