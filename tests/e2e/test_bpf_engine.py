"""What the bpf engine does beyond the others: its rule cache, depth, short processes and waits."""

import math
import os
import shutil
from pathlib import Path

import pytest

from support.engines import engine_flags
from support.needs import need_tools
from support.recording import whole_stacks_through
from support.truth import SIGMAS
from support.users import plant_link

TRUNCATED = "[truncated]"
# Seconds to spin. How long the cache takes to warm depends on the machine's load.
LONGER_AND_LONGER = (1, 5, 20, 60)


@pytest.fixture
def bpf():
    return engine_flags("bpf")


@pytest.fixture
def limits(program):
    return program("bpf/limits.c", "-fno-stack-clash-protection")


def stolen_ns():
    """The time that a hypervisor has kept from this machine's CPUs."""
    ticks = int(Path("/proc/stat").read_text().split()[8])
    return ticks * 10**9 // os.sysconf("SC_CLK_TCK")


def stacks_at_the_bottom(sonde, profile):
    stacks = {s: n for s, n in sonde.stacks(profile).items() if "at_the_bottom" in s}
    assert stacks
    return stacks


def test_frames_of_400_kib_are_whole_from_the_first_sample(sonde, limits, bpf):
    profile = sonde.capped().record([limits, "large", 2], *bpf, "-F", 49)
    for stack in stacks_at_the_bottom(sonde, profile):
        assert (stack[0], stack.count("hold_large_frames")) == ("_start", 2)


def test_a_stack_too_large_to_copy_is_whole_once_its_rules_are_in(sonde, limits, bpf):
    for seconds in LONGER_AND_LONGER:
        capped = sonde.capped(cpu_seconds=120)
        profile = capped.record([limits, "large", 10], *bpf, env={"SECONDS_TO_SPIN": seconds})
        whole = [stack for stack in stacks_at_the_bottom(sonde, profile) if stack[0] != TRUNCATED]
        if whole:
            break
    assert whole
    assert {(s[0], s.count("hold_large_frames")) for s in whole} == {("_start", 10)}


def test_with_a_warm_cache_samples_finish_in_the_kernel(sonde, limits, bpf):
    for seconds in LONGER_AND_LONGER:
        profile = sonde.record([limits, "deep", 30], *bpf, env={"SECONDS_TO_SPIN": seconds})
        share = sonde.json("info", profile)["kernel_unwound_share"]
        if share > 0.99:
            break
    assert share > 0.99


def test_more_libraries_than_the_kernel_remembers(sonde, program, limits, bpf, workdir):
    plugin = program("recording/plugin.c", "-shared", "-fPIC", "-DWORK=plugin_work")
    copies = [shutil.copy(plugin, workdir / f"plugin-{number}.so") for number in range(150)]
    profile = sonde.capped().record([limits, "plugins", *copies], *bpf)
    stacks = [stack for stack in sonde.stacks(profile) if "plugin_work" in stack]
    assert stacks
    for stack in stacks:
        start = stack.index("main")
        assert stack[start : start + 4] == ("main", "run_plugins", "run_plugin", "plugin_work")


def test_more_processes_than_the_kernel_remembers(sonde, program, bpf):
    profile = sonde.capped().record([program("past_limits.c", "-O0"), "processes", 600], *bpf)
    for stack in whole_stacks_through(sonde.stacks(profile), "work_in_child"):
        assert stack[stack.index("main") :][:3] == ("main", "use_processes", "work_in_child")


def test_more_code_than_the_kernel_remembers(sonde, bpf):
    numbers = range(2200)  # 16 KiB apart: 34 MiB
    (sonde.folder / "wide.c").write_text(
        "".join(
            f"__attribute__((aligned(16384))) void work_{n}(void)"
            f"{{ volatile int room[{n % 50 + 40}]; for (*room = 0; *room < 500000;) ++*room; }}\n"
            for n in numbers
        )
        + "int main(void) { for (int round = 0; round < 3; round++) {"
        + "".join(f"work_{n}();" for n in numbers)
        + "} }\n"
    )
    sonde.execute("gcc", "-fomit-frame-pointer", "wide.c", "-o", "wide")
    stacks = sonde.stacks(sonde.capped().record(["./wide"], *bpf))
    callers = {
        (stack[0], stack[at - 1])
        for stack in stacks
        for at, name in enumerate(stack)
        if name.startswith("work_") and not name.endswith("_[k]")
    }
    assert callers == {("_start", "main")}


def test_a_walk_with_the_rules_of_replaced_code_never_passes_for_whole(sonde, program, limits, bpf):
    libraries = [
        program("bpf/framed_loop.S", "-shared", "-nostdlib", f"-DNAME={name}", f"-DFRAME={size}")
        for name, size in (("old_code", 8), ("new_code", 24))
    ]
    symbols = sonde.execute("nm", libraries[0]).stdout.splitlines()
    offset = next(int(line.split()[0], 16) for line in symbols if line.endswith("old_code"))
    profile = sonde.record([limits, "replace", offset, *libraries], *bpf)
    stacks = sonde.stacks(profile)
    for name in ("old_code", "new_code"):
        own = [stack for stack in stacks if name in stack]
        assert own
        for stack in own:
            assert stack[0] == TRUNCATED or stack[stack.index(name) - 1] == "replace_code"


def make_of_tiny_files(folder):
    need_tools("make", "gcc")
    for number in range(100):
        (folder / f"f{number}.c").write_text(f"int f{number}(int x) {{ return x * {number}; }}\n")
    (folder / "Makefile").write_text("all: $(patsubst %.c,%.o,$(wildcard *.c))\n")
    return ["make", "-B", "-j2", "CC=gcc"]


def loop_of_short_commands(_folder):
    return ["sh", "-c", "i=0; while [ $i -lt 3000 ]; do /bin/true; i=$((i + 1)); done"]


@pytest.mark.parametrize("workload", [make_of_tiny_files, loop_of_short_commands])
def test_short_processes_have_whole_stacks_and_all_their_time(sonde, bpf, workdir, workload):
    command = workload(workdir)
    # A virtual CPU that stalls is charged but takes no ticks. A bias would show in every run.
    for _ in range(4):
        stolen_before = stolen_ns()
        info = sonde.json("info", sonde.record(command, *bpf, "-F", 4999))
        allowed = 0.03 * info["charged_cpu_ns"] + stolen_ns() - stolen_before
        error = abs(info["sampled_cpu_ns"] - info["charged_cpu_ns"])
        if error <= allowed and info["whole_share"] >= 0.99:
            break
    assert info["whole_share"] >= 0.99, info["truncated"]
    assert error <= allowed, info


def test_long_waits_are_exact_and_short_ones_are_thinned_without_bias(sonde, limits, bpf):
    period = 1 / 199
    stolen_before = stolen_ns()
    run = sonde.run("record", *bpf, "--wall", "-F", 199, "-o", "naps.sonde", "--", limits, "naps")
    stolen = (stolen_ns() - stolen_before + 2 * 10**7) / 1e9
    truth = {name: float(value) for name, value in map(str.split, run.stdout.splitlines())}
    rows = sonde.rows("naps.sonde", "--metric", "off-cpu")

    # Only its wait for a CPU, on waking, is short enough to be thinned.
    assert 1.2 - stolen <= rows["long_nap"]["total"] / 1e9 <= truth["long_nap"] + period + stolen
    error = rows["short_naps"]["total"] / 1e9 - truth["short_naps"]
    assert abs(error) <= SIGMAS * math.sqrt(truth["short_naps"] * period) + stolen
    sleeps = sonde.json("report", "naps.sonde", "--metric", "off-cpu", "--label", "reason=sleep")
    assert sleeps["samples"] < 1500


def test_a_kernel_that_rejects_the_programs_leaves_the_perf_engine(sonde, program, limits, bpf):
    refusing = [program("recording/deny.c"), "verifier", "--", sonde.path, "record"]
    fallback = sonde.execute(*refusing, "--", limits, "deep", 10)
    (notice,) = [line for line in fallback.stderr.splitlines() if "verifier" in line]
    assert "using the perf engine" in notice
    assert sonde.rows("profile.sonde")["at_the_bottom"]["share"] > 0.5
    assert "SONDE_BPF_LOG" in sonde.execute(*refusing, *bpf, "--", "true", status=125).stderr


def test_the_verifier_log_is_written_like_any_output(sonde, program, bpf):
    def errors_with(log):
        refusing = [program("recording/deny.c"), "verifier", "--", sonde.path, "record", *bpf]
        return sonde.execute(*refusing, "--", "true", status=125, env={"SONDE_BPF_LOG": log}).stderr

    assert "libbpf:" not in errors_with("log")
    assert "libbpf:" in (sonde.folder / "log").read_text()
    assert "libbpf:" in errors_with("/dev/stderr")
    plant_link(sonde.folder / "link", "victim")
    assert "another user's symbolic link" in errors_with("link")
    assert not (sonde.folder / "victim").exists()
