"""Shares of CPU time, against the program's own clocks."""

import resource

import pytest

from support.engines import each_engine, perf_paranoia, unprivileged_user, with_engines
from support.needs import need
from support.recording import (
    assert_parts,
    percent_in,
    printed_truth,
    recorded,
    total_seconds,
    warnings,
)
from support.truth import share_tolerance


@pytest.fixture
def workloads(program):
    return program("recording/workloads.c")


@each_engine
def test_parts_read_twenty_thirty_and_fifty(sonde, program, engine):
    profile, result = recorded(sonde, engine, [program("recording/three_parts.c")])
    assert_parts(sonde, profile, printed_truth(result))
    assert sonde.json("info", profile)["engine"] == engine


@pytest.mark.slow
@with_engines("bpf", "perf")
@pytest.mark.parametrize(
    ("compiler", "level"), [("gcc", "-O0"), ("clang", "-O0"), ("clang", "-O2")]
)
def test_parts_read_the_same_from_any_compiler(sonde, program, engine, compiler, level):
    parts = program("recording/three_parts.c", level, compiler=compiler)
    profile, result = recorded(sonde, engine, [parts])
    assert_parts(sonde, profile, printed_truth(result))


@each_engine
def test_two_equal_threads_get_half_each(sonde, workloads, engine):
    profile, result = recorded(sonde, engine, [workloads, "two-threads", 1])
    assert_parts(sonde, profile, printed_truth(result))


def test_the_summary_gives_top_functions_accounting_and_the_next_step(sonde, program):
    parts = program("recording/three_parts.c")
    profile, result = recorded(sonde, None, [parts, 0.3], user=unprivileged_user())
    for expected in ("spin", "of stacks are whole", "charged by the kernel", "sonde report"):
        assert expected in result.stderr
    info = sonde.json("info", profile)
    assert info["charged_cpu_ns"] / 1e9 == pytest.approx(sum(printed_truth(result).values()), 0.3)
    assert info["executable"] == str(parts)


def test_perf_raises_its_rate_for_short_threads(sonde, workloads):
    profile, result = recorded(sonde, "perf", [workloads, "short-threads", 0.6])
    # At its first rate it would see none of them.
    seen = total_seconds(sonde.rows(profile), "short_task")
    assert 0.2 < seen / printed_truth(result)["short_task"] < 1.5


def test_time_that_stays_unsampled_is_warned_of(sonde, workloads):
    # With a rate given, perf keeps to it.
    profile, _ = recorded(sonde, "perf", [workloads, "short-threads", 1], "-F", 999)
    text = warnings(sonde, profile)
    assert 0.15 < percent_in(text, r"N% of the CPU time \S+ \S+ was not sampled") < 0.9
    assert "--engine timer" in text


@pytest.mark.slow
@with_engines("bpf", "perf", "ptrace")
def test_sampling_does_not_lock_onto_a_periodic_program(sonde, workloads, engine):
    profile, result = recorded(sonde, engine, [workloads, "periodic", 4], "-F", 100)
    truth = printed_truth(result)
    true_share = truth["brief_phase"] / sum(truth.values())
    report = sonde.json("report", profile)
    brief = {row["name"]: row["share"] for row in report["rows"]}.get("brief_phase", 0)
    assert brief > 0
    # The ptrace engine's weights vary, so its samples count for less.
    assert abs(brief - true_share) <= share_tolerance(true_share, report["samples"] / 2)


def test_a_user_only_profile_says_how_much_system_time_it_lacks(sonde, workloads):
    if perf_paranoia() != 2:
        pytest.skip("only at perf_event_paranoid 2 is a profile user-only")
    command = [workloads, "half-in-kernel", 0.8]
    profile, _ = recorded(sonde, "perf", command, user=unprivileged_user())
    assert 0.1 < percent_in(warnings(sonde, profile), "user-only: N% of the CPU time") < 0.9


@with_engines("bpf", "perf")
def test_with_privilege_time_in_the_kernel_goes_to_its_caller(sonde, workloads, engine):
    need(unprivileged_user(), "sampling the kernel needs root")
    profile, result = recorded(sonde, engine, [workloads, "half-in-kernel", 0.4])
    assert_parts(sonde, profile, printed_truth(result))
    assert any(
        "read_zeros" in stack and stack[-1].endswith("_[k]") for stack in sonde.stacks(profile)
    )


@pytest.mark.slow
@with_engines("bpf", "perf")
def test_short_processes_are_whole_and_add_up_to_their_rusage(sonde, program, engine):
    parts = program("recording/three_parts.c")
    loop = f"for i in $(seq 100); do {parts} 0.02; done >/dev/null"
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    profile, _ = recorded(sonde, engine, ["sh", "-c", loop])
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    with_sonde = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    info = sonde.json("info", profile)
    assert 2 <= info["charged_cpu_ns"] / 1e9 <= with_sonde
    assert info["sampled_cpu_ns"] == pytest.approx(info["charged_cpu_ns"], rel=0.25)
    assert info["whole_share"] >= 0.99
    assert info["processes"] >= 100
    assert total_seconds(sonde.rows(profile), "large_part") == pytest.approx(1, rel=0.3)


@with_engines("bpf", "perf")
def test_each_event_is_a_metric_of_its_own(sonde, workloads, engine):
    command = [workloads, "page-faults", 0.2]
    profile, result = recorded(sonde, engine, command, "-e", "page-faults,cpu-clock")
    truth = printed_truth(result)
    assert sonde.json("info", profile)["metric"] == "page-faults"
    faults = sonde.rows(profile)["touch_pages"]
    assert faults["share"] > 0.8
    assert faults["total"] == pytest.approx(truth["touch_pages"], rel=0.5)
    spent = total_seconds(sonde.rows(profile, "--metric", "cpu"), "long_task")
    assert spent == pytest.approx(truth["long_task"], rel=0.5)
