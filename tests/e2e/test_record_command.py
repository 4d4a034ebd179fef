"""Wrapping a command: it is not disturbed, and mistakes are told before it runs."""

import os
import pty
import re
import signal
import socket
import subprocess
import urllib.request

import pytest

from support.engines import each_engine, unprivileged_user, with_engines
from support.needs import need_root
from support.recording import (
    Service,
    finish,
    has_samples_in,
    recorded,
    start_recording,
    warnings,
)
from support.truth import wait_until
from support.users import NOBODY, UNDER_SUDO

LEAVE_A_TRACE = ("--", "touch", "ran")


@each_engine
@pytest.mark.parametrize(("script", "status"), [("true", 0), ("exit 3", 3), ("kill -ABRT $$", 134)])
def test_the_exit_status_is_the_commands_and_the_profile_is_written(sonde, engine, script, status):
    profile, _ = recorded(sonde, engine, ["sh", "-c", f"ulimit -c 0; {script}"], status=status)
    assert ("SIGABRT" in warnings(sonde, profile)) == (status == 134)


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("no-such-command", 127, "command not found"),
        ("./no-such-file", 127, "No such file"),
        ("./plain", 126, "Permission denied"),
        ("./orphan", 127, "interpreter"),
        (".", 127, "not found"),
    ],
)
def test_a_command_that_cannot_run_leaves_an_older_profile_alone(sonde, command, status, message):
    (sonde.folder / "plain").write_text("")
    (sonde.folder / "orphan").write_text("#!/no/such/interpreter\n")
    (sonde.folder / "orphan").chmod(0o755)
    (sonde.folder / "profile.sonde").write_text("older")
    assert message in sonde.run("record", "--", command, status=status).stderr
    assert (sonde.folder / "profile.sonde").read_text() == "older"
    assert not [*sonde.folder.glob("*.old"), *sonde.folder.glob(".sonde*")]


def test_an_older_profile_is_kept_beside_the_new_one(sonde):
    (sonde.folder / "profile.sonde").write_text("older")
    profile, _ = recorded(sonde, None, ["true"])
    assert sonde.json("info", profile)["command"] == "true"
    assert (sonde.folder / "profile.sonde.old").read_text() == "older"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--frobnicate",), "--frobnicate"),
        (("-F", "0"), "--frequency"),
        (("-F", "100001"), "--frequency"),
        (("-e", ",".join(f"r{code:x}" for code in range(1, 34))), "at most 32 events"),
        (("-d", "soon"), "soon"),
        (("--engine", "magic"), "magic"),
        (("-e", "no-such-event"), "no-such-event"),
        (("-e", "page-faults", "--engine", "ptrace"), "only CPU time"),
        (("-a",), "more than one target"),
        (("--user", "no-such-user"), "no-such-user"),
        (("--serve", "nonsense"), "nonsense"),
        (("--debug-dir", "missing"), "missing"),
        (("-o", "missing/profile.sonde"), "cannot write missing/profile.sonde"),
        (("-o", "/profile.sonde"), "Permission denied"),
    ],
)
def test_a_mistake_is_told_before_the_command_runs(sonde, flags, message):
    words = ("record", *flags, *LEAVE_A_TRACE)
    result = sonde.capped().run(*words, status=125, user=unprivileged_user())
    assert message in result.stderr
    assert not (sonde.folder / "ran").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((), "nothing to record"),
        (("true",), "sonde record -- true"),
        (("-p", "4194304"), "no process 4194304"),
        (("--cgroup", "missing"), "not a cgroup"),
        (("-p", "4194304", "--heap"), "needs a command"),
    ],
)
def test_a_missing_target_is_an_error(sonde, words, message):
    assert message in sonde.run("record", *words, status=2).stderr


def test_a_busy_port_is_told_before_the_command_runs(sonde):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f":{taken.getsockname()[1]}"
        result = sonde.run("record", "--serve", address, *LEAVE_A_TRACE, status=125)
    assert "in use" in result.stderr
    assert not (sonde.folder / "ran").exists()


def test_an_unusable_cache_is_no_error(sonde, program):
    (sonde.folder / "file").write_text("")
    cache = {"XDG_CACHE_HOME": sonde.folder / "file/cache"}
    profile = sonde.record([program("recording/three_parts.c"), 0.1], env=cache)
    assert "inlined_part" in sonde.rows(profile)


def test_the_viewer_is_served_and_then_the_status_passed_on(sonde):
    recorder = sonde.start("record", "--serve", ":0", "--", "sh", "-c", "exit 3")
    lines = (re.search(r"http://\S+", line) for line in recorder.stderr)
    address = next(match[0] for match in lines if match)
    with urllib.request.urlopen(address, timeout=120) as page:
        assert b"<html" in page.read()
    recorder.send_signal(signal.SIGINT)
    finish(recorder, 3)


@pytest.mark.parametrize(
    ("name", "sign"),
    [
        ("out.html", b"<html"),
        ("out.svg", b"<svg"),
        ("out.dot", b"digraph"),
        ("out.folded", b"main;large_part"),
        ("out.pb.gz", b"\x1f\x8b"),
        ("out.data", b"SONDE"),
    ],
)
def test_the_extension_chooses_the_format(sonde, program, name, sign):
    sonde.run("record", "-o", name, "--", program("recording/three_parts.c"), 0.1)
    assert sign in (sonde.folder / name).read_bytes()


@each_engine
def test_a_filter_passes_its_bytes_unchanged(sonde, engine):
    data = bytes(range(256)) * 1000
    _, result = recorded(sonde, engine, ["cat"], input=data, text=False)
    assert result.stdout == data


@with_engines("bpf", "perf", "ptrace")
def test_the_command_inherits_what_sonde_got_and_no_more(sonde, engine):
    launcher = ("sh", "-c", 'ulimit -Sn 200; trap "" HUP; exec 5</dev/null; exec "$@"', "sh")
    for probe in (
        ["ls", "/proc/self/fd"],
        ["grep", "-E", "^Sig(Blk|Ign)|open files|locked", "/proc/self/status", "/proc/self/limits"],
    ):
        _, result = recorded(sonde, engine, probe, launcher=launcher)
        assert result.stdout == sonde.execute(*launcher, *probe).stdout


def read_until(terminal, text):
    seen = b""
    while text not in seen:
        seen += os.read(terminal, 4096)
    return seen


def test_an_interactive_command_keeps_its_terminal_and_gets_each_ctrl_c_once(sonde, program):
    master, slave = pty.openpty()
    words = ("setsid", "-c", sonde.path, "record", "-q", "--", program("recording/signal_log.c"))
    recorder = sonde.spawn(*words, stdin=slave, stdout=slave, start_new_session=False)
    os.close(slave)
    read_until(master, b"ready")
    seen = b""
    for _ in range(2):
        os.write(master, b"\x03")
        seen += read_until(master, b"02")
    os.write(master, b"typed\n")
    seen += read_until(master, b"typed")
    os.write(master, b"\x04")
    finish(recorder, 7)
    os.close(master)
    assert seen.count(b"02") == 2


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to-sonde", "to-the-group"])
def test_the_command_gets_each_signal_once(sonde, program, send):
    recorder = sonde.start("record", "--", program("recording/signal_log.c"), stdin=subprocess.PIPE)
    assert recorder.stdout.readline() == "ready\n"
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGUSR1):
        send(recorder.pid, number)
        assert int(recorder.stdout.readline()) == number
    # Signals are taken lowest first, so any second copy would come before this one.
    os.kill(recorder.pid, signal.SIGTERM)
    assert int(recorder.stdout.readline()) == signal.SIGTERM
    finish(recorder, 7)
    assert "spin" in sonde.rows("profile.sonde")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_is_complete_up_to_then_and_says_so(sonde, program, number):
    service = Service.start(sonde, sonde.path, "record", "--", program("recording/service.c"))
    service.order("w")
    for _ in range(2):
        os.killpg(service.pid, number)
    service.process.wait(240)
    assert service.process.returncode == 128 + number
    assert "old_thread_work" in sonde.rows("profile.sonde")
    assert f"The command was ended by {number.name}" in warnings(sonde, "profile.sonde")


@with_engines("bpf", "perf", "ptrace")
def test_no_wait_is_interrupted(sonde, program, engine):
    _, result = recorded(sonde, engine, [program("recording/interruptions.c")], "-F", 4000)
    assert result.stdout == "0\n"


def test_under_sudo_the_profile_is_the_invoking_users(sonde):
    need_root("acting as sudo does")
    profile, result = recorded(sonde, None, ["id", "-u"], "--user", "nobody", env=UNDER_SUDO)
    assert int(result.stdout) == profile.stat().st_uid == NOBODY.pw_uid
    assert sonde.json("info", profile, user="nobody")["command"] == "id -u"


@each_engine
@pytest.mark.parametrize("then_exec", [False, True], ids=["fork", "exec"])
def test_a_daemon_is_followed(sonde, program, engine, then_exec):
    successor = [program("recording/three_parts.c"), 0.3] if then_exec else []
    profile, _ = recorded(sonde, engine, [program("recording/daemonize.c"), *successor], "--follow")
    assert ("large_part" if then_exec else "daemon_work") in sonde.rows(profile)


def test_a_busy_daemon_is_followed_unasked(sonde, program):
    profile, _ = recorded(sonde, None, [program("recording/daemonize.c")])
    assert "daemon_work" in sonde.rows(profile)


def test_idle_survivors_are_left_out_with_a_warning(sonde):
    profile, result = recorded(sonde, None, ["sh", "-c", "sleep 600 >/dev/null 2>&1 & echo $!"])
    os.kill(int(result.stdout), signal.SIGKILL)
    assert "--follow" in warnings(sonde, profile)


def test_a_child_that_sonde_had_before_is_no_survivor(sonde):
    script = f"{sonde.path} record --follow -- echo through > >(cat)"
    assert sonde.execute("bash", "-c", script).stdout == "through\n"
    assert "left" not in warnings(sonde, "profile.sonde")


def test_after_the_duration_the_command_runs_on(sonde, program):
    service = Service.start(
        sonde, sonde.path, "record", "-d", "50ms", "--", program("recording/service.c")
    )
    next(line for line in service.process.stderr if "waiting for the command" in line)
    service.order("u")
    service.end()
    assert not has_samples_in(sonde, "profile.sonde", "unwanted_work")


def test_nothing_is_sampled_before_the_delay(sonde, program):
    parts = program("recording/three_parts.c")
    assert sonde.json("info", sonde.record([parts, 0.1], "--delay", "1h"))["samples"] == 0
    recorder, profile = start_recording(sonde, "--delay", "100ms", "--", parts, 1000)
    wait_until(lambda: has_samples_in(sonde, profile, "small_part"), "samples after the delay")
    recorder.terminate()
    finish(recorder, 128 + signal.SIGTERM)
