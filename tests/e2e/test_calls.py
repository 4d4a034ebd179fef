"""`record --calls`, against programs that make known numbers of calls."""

import re
import signal

import pytest

from support.engines import each_engine, engine_flags, unprivileged_user
from support.truth import assert_share

COUNTS = {
    "main": 1,
    "worker": 4,
    "leaf": 1_000_077,
    "in_child": 1,
    "fibonacci": 21891,
    "add_arguments": 1,
    "library_entry": 1,
    "library_inner": 123,
}
PLAIN_CALLS = ("-O1", "-fno-optimize-sibling-calls")


def library(program, *flags, compiler=None):
    flags = (*PLAIN_CALLS, "-shared", "-fPIC", *flags)
    return program("runtime/calls_library.c", *flags, compiler=compiler, name="libcalls.so")


def instrumented(program, *flags, compiler=None):
    shared = library(program, *(flag for flag in flags if flag != "-no-pie"), compiler=compiler)
    return program("runtime/calls.c", *PLAIN_CALLS, *flags, shared, compiler=compiler)


def calls(sonde, profile, names=COUNTS):
    rows = sonde.rows(profile)
    return {name: rows[name]["calls"] for name in names}


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("gcc", ["-pg"]),
        ("gcc", ["-pg", "-mfentry", "-no-pie"]),
        ("gcc", ["-finstrument-functions"]),
        ("clang", ["-pg", "-O0"]),
        ("clang", ["-finstrument-functions"]),
    ],
)
def test_counts_are_exact_across_threads_libraries_and_forks(sonde, program, compiler, flags):
    profile = sonde.record([instrumented(program, *flags, compiler=compiler)], "--calls")
    assert calls(sonde, profile) == COUNTS
    callers = sonde.run("report", profile, "--callers", "^leaf$").stdout
    assert re.search(r"1,000,000 .*worker", callers)
    assert re.search(r" 77 .*in_child", callers)
    assert not (sonde.folder / "gmon.out").exists()


@each_engine
def test_counts_survive_a_kill(sonde, program, engine):
    command = [instrumented(program, "-pg"), "kill"]
    profile = sonde.record(command, "--calls", *engine_flags(engine), status=128 + signal.SIGKILL)
    assert calls(sonde, profile) == COUNTS


def test_libraries_that_share_an_address_keep_their_own_counts(sonde, program):
    plugins = [library(program, "-pg", f"-DINNER={name}") for name in ("first", "other")]
    command = [instrumented(program, "-pg"), "plugins", *plugins]
    profile = sonde.record(command, "--calls", user=unprivileged_user())
    assert calls(sonde, profile, ["first", "other"]) == {"first": 11, "other": 22}


def test_equal_counts_are_charged_by_what_each_caller_cost(sonde, program):
    result = sonde.run("record", "--calls", "--", instrumented(program, "-pg"), "costs")
    report = sonde.json("report", "profile.sonde")
    rows = {row["name"]: row for row in report["rows"]}
    cheap, costly = rows["cheap_caller"], rows["costly_caller"]
    assert (cheap["calls"], costly["calls"], rows["shared"]["calls"]) == (10, 10, 20)
    share = costly["total"] / (cheap["total"] + costly["total"])
    assert_share(share, float(result.stdout), report["effective_samples"])
    assert "20 calls" in sonde.run("export", "profile.sonde", "-f", "dot").stdout
    callgrind = sonde.run("export", "profile.sonde", "-f", "callgrind").stdout
    assert len(re.findall(r"^calls=10 ", callgrind, re.MULTILINE)) >= 4


def test_a_program_without_instrumentation_is_told_what_to_do(sonde):
    result = sonde.run("record", "--calls", "--", "true")
    assert "-pg" in result.stderr
    assert "sonde trace" in result.stderr


def test_gprof_still_works_when_calls_are_not_counted(sonde, program):
    built = instrumented(program, "-pg")
    sonde.record([built], "--engine", "timer")
    assert "fibonacci" in sonde.execute("gprof", "-b", built).stdout


def test_calls_past_the_limit_on_counters_are_reported(sonde):
    side = range(1030)  # every site calls every function: just over 2^20 pairs
    (sonde.folder / "many.c").write_text(
        "".join(f"void f{n}(void) {{}}\n" for n in side)
        + f"void (*all[])(void) = {{{','.join(f'f{n}' for n in side)}}};\n"
        + f"int main(void) {{ for (int i = 0; i < {len(side)}; i++) {{"
        + "all[i]();" * len(side)
        + "} }\n"
    )
    sonde.execute("gcc", "-finstrument-functions", "many.c", "-o", "many")
    result = sonde.capped().run("record", "--calls", "--", "./many")
    assert "calls were not counted" in result.stderr
    counted = sum(row["calls"] or 0 for row in sonde.rows("profile.sonde").values())
    assert 0 < counted <= 2**20
