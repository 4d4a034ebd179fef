"""What is particular to the timer engine, which runs inside the program."""

import shutil

import pytest

from support.engines import unprivileged_user
from support.needs import need_root
from support.truth import assert_share

TIMER = ("--engine", "timer")
# A thread's weights follow its CPU clock, but for the allowance and the time since its last tick.
CLOCK_TOLERANCE = 0.5


@pytest.fixture
def subjects(program):
    return program("runtime/timer_subjects.c")


def seconds(sonde, profile):
    return {name: row["total"] / 1e9 for name, row in sonde.rows(profile).items()}


@pytest.mark.slow
def test_short_threads_get_their_share(sonde, subjects):
    result = sonde.run("record", *TIMER, "--", subjects, "short", 12)
    of_all_time, of_the_work = map(float, result.stdout.split())
    report = sonde.json("report", "profile.sonde")
    spent = {row["name"]: row["total"] for row in report["rows"]}
    # Weights follow the threads' clocks, but each is rounded at random to whole ticks: a sigma of
    # half a tick at most. Even with 100 ticks a second, 4 points are then over 8 sigma.
    assert 1 - spent["main"] / report["total"] == pytest.approx(of_all_time, abs=0.04)
    share = spent["in_short_thread"] / (spent["in_short_thread"] + spent["in_long_thread"])
    assert_share(share, of_the_work, report["effective_samples"])


def test_a_daemon_is_followed_through_fork_closed_files_and_exec(sonde, subjects):
    profile = sonde.record([subjects, "daemon"], *TIMER, user=unprivileged_user())
    stacks = sonde.stacks(profile)
    for name in ("in_daemon", "after_exec"):
        assert {stack[0] for stack in stacks if name in stack} == {"_start"}


def test_the_programs_own_signals_and_timers_work_and_hide_nothing(sonde, subjects):
    spent = seconds(sonde, sonde.record([subjects, "signals"], *TIMER))
    assert spent["with_signals_blocked"] > 0
    assert spent["with_own_timers"] > 0


def test_a_small_alternate_signal_stack_is_enough(sonde, subjects):
    assert seconds(sonde, sonde.record([subjects, "altstack"], *TIMER))["in_user_code"] > 0


def test_no_wait_is_interrupted(sonde, subjects):
    assert sonde.run("record", *TIMER, "--", subjects, "waits").stdout == "0\n"


def test_code_without_unwind_tables_has_whole_stacks(sonde, program):
    built = program("runtime/timer_subjects.c", "-fno-asynchronous-unwind-tables")
    stacks = sonde.stacks(sonde.record([built, "worker"], *TIMER))
    assert {stack[0] for stack in stacks if "after_exec" in stack} == {"_start"}


@pytest.mark.parametrize("rate", [20, 10000])
def test_long_system_calls_weigh_what_they_took_at_any_rate(sonde, subjects, rate):
    result = sonde.capped().run("record", *TIMER, "-F", rate, "--", subjects, "system")
    report = sonde.json("report", "profile.sonde")
    assert report["total"] / 1e9 == pytest.approx(float(result.stdout), rel=CLOCK_TOLERANCE)
    assert sonde.json("info", "profile.sonde")["frequency_hz"] <= min(rate, 1000)


def test_threads_in_a_nested_pid_namespace_are_sampled(sonde, subjects):
    need_root("a PID namespace")
    profile = sonde.record(["unshare", "--pid", "--fork", subjects, "signals"], *TIMER)
    assert seconds(sonde, profile)["with_signals_blocked"] > 0


def test_a_programs_own_clock_function_is_never_called(sonde, program):
    faker = program("runtime/fake_clock.c", "-rdynamic")
    assert sonde.run("record", *TIMER, "--", faker).stdout == "0\n"
    assert seconds(sonde, "profile.sonde")["main"] > 0


def test_a_program_that_overwrites_the_channel_gets_a_warning(sonde, subjects):
    result = sonde.run("record", *TIMER, "--heap=all", "--", subjects, "scribble")
    assert "overwrote the memory that it shares" in result.stderr


@pytest.mark.parametrize("mib", [13, 12])
def test_a_low_limit_on_file_size_is_named_as_the_cause(sonde, subjects, mib):
    limited = ("prlimit", f"--fsize={mib << 20}", sonde.path, "record", *TIMER)
    result = sonde.capped().execute(*limited, "--", subjects, "short", 0.1)
    assert ("`ulimit -f` of at least 13 MiB" in result.stderr) == (mib < 13)


def test_a_static_program_is_refused_with_the_remedy(sonde, program):
    static = program("runtime/timer_subjects.c", "-static")
    result = sonde.run("record", *TIMER, "--", static, status=125)
    assert "statically linked" in result.stderr
    assert "--engine ptrace" in result.stderr


def test_the_library_is_found_in_any_folder_or_missed_by_name(sonde, stage, subjects):
    folder = sonde.folder / "odd name:here"
    folder.mkdir()
    command = [shutil.copy(stage / "sonde", folder), "record", *TIMER, "--", subjects, "worker"]
    assert "libsonde.so is neither in" in sonde.execute(*command, status=125).stderr
    shutil.copy(stage / "libsonde.so", folder)
    sonde.execute(*command)
    assert seconds(sonde, "profile.sonde")["after_exec"] > 0
