"""Running processes, cgroups and whole systems. The last two are recorded in a PID namespace."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support.engines import engine_flags, unprivileged_user, with_engines
from support.needs import need_root, need_tools
from support.recording import (
    Service,
    finish,
    recorded,
    stacks_through,
    start_recording,
    total_seconds,
    warnings,
    whole_stacks_through,
)
from support.truth import wait_until

attaching_engines = with_engines("bpf", "perf", "ptrace")
system_engines = with_engines("bpf", "perf")
OWN_PIDS = ("unshare", "--pid", "--fork", "--mount-proc", "--kill-child")
ORDER_SECONDS = 0.2


@pytest.fixture
def service_program(program):
    return program("recording/service.c")


def attach(sonde, engine, *services, flags=(), **options):
    pids = ",".join(str(service.pid) for service in services)
    return start_recording(sonde, *engine_flags(engine), "-p", pids, *flags, **options)


def stop(recorder):
    recorder.send_signal(signal.SIGINT)
    return finish(recorder)


def assert_order_was_seen(sonde, profile, *names):
    rows = sonde.rows(profile)
    for name in names:
        assert ORDER_SECONDS / 4 < total_seconds(rows, name) < ORDER_SECONDS * 1.9, name


@attaching_engines
def test_attaching_sees_old_threads_new_threads_and_children(sonde, program, engine):
    first = Service.start(sonde, program("recording/service.c"))
    second = Service.start(sonde, program("recording/service.c", "-DWORK=second_process"))
    first.order("u")
    recorder, profile = attach(sonde, engine, first, second)
    first.order("wtc")
    second.order("w")
    first.end()
    second.end()
    finish(recorder)
    names = ("old_thread_work", "new_thread_work", "child_work", "second_process")
    assert_order_was_seen(sonde, profile, *names)
    assert "unwanted_work" not in sonde.rows(profile)
    assert sonde.json("info", profile)["whole_share"] >= 0.98


@attaching_engines
def test_a_duration_ends_the_recording_and_leaves_the_process_running(
    sonde, service_program, engine
):
    service = Service.start(sonde, service_program)
    sonde.run("record", *engine_flags(engine), "-p", service.pid, "-d", "100ms")
    service.order(".")
    assert sonde.json("info")["duration_ns"] >= 100e6


def test_another_users_process_is_refused_with_the_remedy(sonde, service_program):
    need_root("a process of another user")
    service = Service.start(sonde, service_program)
    assert "sudo" in sonde.run("record", "-p", service.pid, user="nobody", status=2).stderr


def toggle(recorder, expected):
    recorder.send_signal(signal.SIGUSR2)
    next(line for line in recorder.stderr if line == f"sonde: {expected}\n")


@attaching_engines
@pytest.mark.parametrize("wrapped", [False, True], ids=["attached", "wrapped"])
def test_sigusr2_starts_and_pauses(sonde, service_program, engine, wrapped):
    if wrapped:
        flags = (*engine_flags(engine), "--paused", "--", service_program)
        recorder, profile = start_recording(sonde, *flags, stdin=subprocess.PIPE)
        service = Service(recorder)
    else:
        service = Service.start(sonde, service_program)
        recorder, profile = attach(sonde, engine, service, flags=["--paused"])
    service.order("u")
    toggle(recorder, "sampling")
    service.order("w")
    toggle(recorder, "paused")
    service.order("u")
    service.end()
    recorder.wait(240)
    assert_order_was_seen(sonde, profile, "old_thread_work")
    assert "unwanted_work" not in sonde.rows(profile)
    assert sonde.json("info", profile)["charged_cpu_ns"] / 1e9 < 2 * ORDER_SECONDS


@attaching_engines
@pytest.mark.parametrize("before", [True, False], ids=["before", "after"])
def test_a_process_outlives_its_main_thread(sonde, service_program, engine, before):
    service = Service.start(sonde, service_program)

    def end_main_thread():
        service.order("x")
        wait_until(lambda: ") Z " in Path(f"/proc/{service.pid}/stat").read_text(), "its end")

    if before:
        end_main_thread()
    recorder, profile = attach(sonde, engine, service)
    if not before:
        end_main_thread()
    service.order("w")
    stop(recorder)
    assert_order_was_seen(sonde, profile, "old_thread_work")


@pytest.mark.parametrize("engine", ["bpf", "perf"])
@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_a_binary_keeps_its_own_names_whatever_becomes_of_the_file(sonde, program, engine, fate):
    user = unprivileged_user() if engine == "perf" else None
    path = shutil.copy(program("recording/service.c", "-DWORK=first_version"), sonde.folder)
    service = Service.start(sonde, path, user=user)
    os.unlink(path)
    if fate == "replaced":
        shutil.copy(program("recording/service.c", "-DWORK=other_version"), path)
    recorder, profile = attach(sonde, engine, service, user=user)
    service.order("w")
    stop(recorder)
    assert_order_was_seen(sonde, profile, "first_version")
    assert "other_version" not in sonde.rows(profile)


def test_a_replaced_library_that_is_out_of_reach_shows_offsets_and_says_why(sonde, program):
    user = unprivileged_user()
    path = sonde.folder / "libplugin.so"
    shutil.copy(program("recording/plugin.c", "-DWORK=first_version", "-shared", "-fPIC"), path)
    host = sonde.spawn(program("recording/plugin_host.c"), 1000, path, user=user)
    wait_until(lambda: path.name in Path(f"/proc/{host.pid}/maps").read_text(), "the library")
    path.unlink()
    shutil.copy(program("recording/plugin.c", "-DWORK=other_version", "-shared", "-fPIC"), path)
    recorder, profile = attach(sonde, "perf", host, user=user)
    wait_until(lambda: "replaced" in warnings(sonde, profile), "the warning")
    stop(recorder)
    names = list(sonde.rows(profile))
    assert any(name.startswith("libplugin.so+0x") for name in names)
    assert "other_version" not in names


@attaching_engines
def test_binaries_are_opened_in_the_targets_mount_namespace(sonde, program, engine):
    need_root("a mount namespace")
    inside = program("recording/service.c", "-DWORK=inside_work")
    outside = shutil.copy(program("recording/service.c", "-DWORK=outside_work"), sonde.folder)
    script = f"mount --bind {inside} {outside} && exec {outside}"
    service = Service.start(sonde, "unshare", "--mount", "sh", "-c", script)
    recorder, profile = attach(sonde, engine, service)
    service.order("w")
    stop(recorder)
    assert_order_was_seen(sonde, profile, "inside_work")


def processes_in(sonde, profile, function):
    stacks = stacks_through(sonde.stacks(profile, "--per-thread"), function)
    return {stack[0] for stack in stacks}


@system_engines
def test_a_namespace_is_recorded_with_those_below_it_and_nothing_else(sonde, program, engine):
    need_root("a PID namespace")
    need_tools("unshare")
    outsider = sonde.spawn(program("recording/workloads.c"), "two-threads", 1000)
    script = f"""
        {sonde.path} record -q {" ".join(engine_flags(engine))} -a & recorder=$!
        until [ -e profile.sonde ]; do kill -0 $recorder || exit; sleep 0.02; done
        unshare --pid --fork sh -c '
            read outer rest </proc/self/stat; echo $outer
            exec {program("recording/three_parts.c")} 0.2 >/dev/null'
        kill -INT $recorder; wait $recorder"""
    pid = int(sonde.execute(*OWN_PIDS, "sh", "-c", script).stdout)
    outsider.kill()
    assert processes_in(sonde, "profile.sonde", "large_part") == {f"three_parts ({pid})"}
    assert "first_thread" not in sonde.rows("profile.sonde")
    assert sonde.json("info")["charged_cpu_ns"] >= 0.15e9


@system_engines
def test_a_command_is_recorded_under_another_namespaces_proc(sonde, program, engine):
    need_root("a PID namespace")
    launcher = ("unshare", "--pid", "--fork", "--kill-child")
    command = [program("recording/three_parts.c"), 0.1]
    profile, _ = recorded(sonde, engine, command, launcher=launcher)
    assert whole_stacks_through(sonde.stacks(profile), "large_part")


@system_engines
@pytest.mark.parametrize(
    "mount", ["-t cgroup2", "-t cgroup -o none,name=sonde-test"], ids=["v2", "v1"]
)
def test_a_cgroup_is_recorded_without_its_neighbours(sonde, program, engine, mount):
    need_root("a cgroup")
    group = f"groups/sonde-test-{os.getpid()}"
    script = f"""
        mkdir groups && mount {mount} none groups && mkdir -p {group}/below || exit 77
        {sonde.path} record -q {" ".join(engine_flags(engine))} --cgroup {group} & recorder=$!
        until [ -e profile.sonde ] || ! kill -0 $recorder; do sleep 0.02; done
        {program("recording/workloads.c")} two-threads 0.2
        sh -c 'echo 0 >{group}/below/cgroup.procs && exec {program("recording/three_parts.c")} 0.6'
        kill -INT $recorder; wait $recorder; status=$?
        until rmdir {group}/below {group} || [ ! -e {group} ]; do sleep 0.02; done
        # A v1 hierarchy goes when it is unmounted after its last group has been freed.
        for _ in $(seq 10); do
            umount groups; sleep 0.2
            grep -q name=sonde-test /proc/self/cgroup && mount {mount} none groups || break
        done
        exit $status"""
    # The v2 hierarchy is the machine's, so it is entered at this process's own place in it.
    own_root = ("--cgroup",) if "cgroup2" in mount else ()
    result = sonde.execute(*OWN_PIDS, *own_root, "sh", "-c", script, status=None)
    if result.returncode == 77:
        pytest.skip(f"this machine allows no such hierarchy: {result.stderr}")
    assert result.returncode == 0, result.stderr
    rows = sonde.rows("profile.sonde")
    assert total_seconds(rows, "large_part") == pytest.approx(0.3, rel=0.5)
    assert "first_thread" not in rows
