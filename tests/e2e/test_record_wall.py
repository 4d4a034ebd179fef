"""`record --wall` without privilege."""

import functools
import signal
from collections import Counter
from pathlib import Path

import pytest

from support.engines import engine_flags, unprivileged_user, with_engines
from support.needs import need_root
from support.recording import (
    Service,
    finish,
    has_samples_in,
    printed_truth,
    recorded,
    stacks_through,
    start_recording,
)
from support.truth import wait_until

rootless_engines = with_engines("perf", "timer", "ptrace")


class Waits:
    """A recording of programs/recording/waits.c, with times in seconds."""

    def __init__(self, sonde, engine, command):
        profile, result = recorded(sonde, engine, command, "--wall", user=unprivileged_user())
        self.truth = printed_truth(result)
        self.info = sonde.json("info", profile)
        self.cpu, self.off_cpu = (
            Counter({stack: ns / 1e9 for stack, ns in sonde.stacks(profile, *flags).items()})
            for flags in (("--per-thread", "--metric", name) for name in ("cpu", "off-cpu"))
        )


@pytest.fixture(scope="module")
def waits(module_sonde, program):
    @functools.cache
    def record(engine, level="-O2", cycles=40, compiler="gcc"):
        command = [program("recording/waits.c", level, compiler=compiler), cycles]
        return Waits(module_sonde, engine, command)

    return record


def seconds(stacks, *names):
    return sum(time for stack, time in stacks.items() if all(name in stack for name in names))


def main_thread(stacks):
    return {stack: time for stack, time in stacks.items() if stack[0] == stack[1]}


@rootless_engines
def test_work_and_sleep_read_as_they_were(waits, engine):
    run = waits(engine)
    assert run.info["metric"] == "wall"
    worked, slept = seconds(run.cpu, "work"), seconds(run.off_cpu, "[wait: sleep]", "rest")
    # On a busy machine part of the rest is spent waiting for a CPU, and the sampler waits too.
    queued = seconds(main_thread(run.off_cpu), "[wait: cpu]")
    whole = run.truth["work"] + run.truth["rest"]
    assert abs(worked - run.truth["work"]) <= 0.05 * whole + queued
    assert abs(slept - run.truth["rest"]) <= 0.05 * whole + queued


@rootless_engines
def test_on_and_off_cpu_add_up_to_a_threads_life(waits, engine):
    run = waits(engine)
    on_cpu, off_cpu = (sum(main_thread(stacks).values()) for stacks in (run.cpu, run.off_cpu))
    unsampled = abs(run.info["charged_cpu_ns"] - run.info["sampled_cpu_ns"]) / 1e9
    # The thread was there before `main` and after it, though for no longer than the recording.
    assert 0.97 * run.truth["life"] <= on_cpu + off_cpu + unsampled
    assert on_cpu + off_cpu - unsampled <= 1.03 * run.info["duration_ns"] / 1e9


@rootless_engines
@pytest.mark.parametrize(
    ("function", "reason", "name"),
    [("wait_for_lock", "lock", "locked"), ("wait_for_input", "io", "reader")],
)
def test_a_thread_that_never_wakes_waits_all_its_life(waits, engine, function, reason, name):
    run = waits(engine)
    waited = seconds(run.off_cpu, function, f"[wait: {reason}]")
    late = seconds(main_thread(run.off_cpu), "[wait: cpu]")
    assert waited >= 0.97 * (run.truth["life"] - run.truth["start-up"]) - late
    assert waited <= 1.03 * run.info["duration_ns"] / 1e9
    longest = max(stacks_through(run.off_cpu, function), key=run.off_cpu.get)
    assert longest[1].startswith(name)
    assert "[truncated]" not in longest


@pytest.mark.parametrize(
    ("level", "compiler"), [("-O0", "gcc"), ("-fno-omit-frame-pointer", "clang")]
)
def test_blocked_stacks_are_whole_though_the_frame_pointer_cannot_be_read(waits, level, compiler):
    run = waits("perf", level, 10, compiler)
    for function, caller in (("rest", "main"), ("read_nothing", "wait_for_input")):
        for stack in stacks_through(run.off_cpu, function):
            assert "[truncated]" not in stack
            assert stack[stack.index(function) - 1] == caller


def test_system_time_counts_though_perf_may_not_sample_it(sonde, program):
    command = [program("recording/workloads.c"), "half-in-kernel", 0.6]
    profile, result = recorded(sonde, "perf", command, "--wall", user=unprivileged_user())
    on_cpu = sonde.json("report", profile, "--metric", "cpu")["total"] / 1e9
    assert on_cpu == pytest.approx(sum(printed_truth(result).values()), rel=0.25)


def test_an_attached_process_shows_its_waits_and_its_stops(sonde, program):
    need_root("reading a process that is no child")
    service = Service.start(sonde, program("recording/service.c"))
    recorder, profile = start_recording(sonde, *engine_flags("perf"), "--wall", "-p", service.pid)
    wait_until(lambda: has_samples_in(sonde, profile, "[wait: io]"), "a wait that goes on")
    service.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: has_samples_in(sonde, profile, "[wait: stopped]"), "the stop")
    recorder.terminate()
    finish(recorder)
    assert ") T " in Path(f"/proc/{service.pid}/stat").read_text()
    rows = sonde.rows(profile, "--by", "label:reason")
    assert {"io", "lock", "stopped"} <= set(rows)
