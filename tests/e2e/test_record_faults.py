"""What goes wrong while recording: the program runs on, and what was written can be read."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support.engines import each_engine, engine_flags, with_engines
from support.formats import page_header
from support.needs import need_root
from support.recording import Service, finish, has_samples_in, recorded, start_recording, warnings
from support.truth import wait_until
from support.users import UNDER_SUDO


@pytest.fixture
def service_program(program):
    return program("recording/service.c")


def wrap_service(sonde, service_program, *flags, **options):
    recorder, profile = start_recording(
        sonde, *flags, "--", service_program, stdin=subprocess.PIPE, **options
    )
    return Service(recorder), profile


def command_of(recorder):
    return int(Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text().split()[0])


@each_engine
def test_a_killed_recorder_leaves_a_named_profile_and_a_running_program(
    sonde, service_program, engine
):
    service, profile = wrap_service(sonde, service_program, *engine_flags(engine))
    service.order("w")
    wait_until(lambda: has_samples_in(sonde, profile, "old_thread_work"), "the samples on disk")
    service.process.kill()
    service.process.wait()
    service.order("t")
    service.process.stdin.close()
    assert "old_thread_work" in sonde.rows(profile)
    assert warnings(sonde, profile)


@each_engine
def test_a_killed_target_keeps_its_profile(sonde, service_program, engine):
    service, profile = wrap_service(sonde, service_program, *engine_flags(engine))
    service.order("w")
    os.kill(command_of(service), signal.SIGKILL)
    finish(service.process, 128 + signal.SIGKILL)
    assert "old_thread_work" in sonde.rows(profile)


def test_samples_lost_while_the_recorder_is_stopped_are_counted(sonde, service_program):
    service, profile = wrap_service(sonde, service_program, *engine_flags("perf"), "-F", 4000)
    service.process.send_signal(signal.SIGSTOP)
    threads = Path(f"/proc/{service.pid}/task")
    wait_until(lambda: all(") T " in path.read_text() for path in threads.glob("*/stat")), "a stop")
    service.order("ww")
    service.process.send_signal(signal.SIGCONT)
    service.order("t")
    assert "samples lost" in service.end()
    info = sonde.json("info", profile)
    assert info["lost_samples"] > 0
    assert info["samples"] + info["lost_samples"] == pytest.approx(0.6 * 4000, rel=0.4)
    assert "samples were lost" in sonde.run("report", profile).stdout


def test_a_full_disk_ends_the_recording_but_not_the_program(sonde, program):
    need_root("a small file system")
    script = f"""
        mkdir disk && mount -t tmpfs -o size=4k none disk || exit
        {sonde.path} record -F 9999 -o disk/full.sonde -- {program("recording/stack_shapes.c")}
        status=$?; cp disk/full.sonde .; exit $status"""
    result = sonde.execute("unshare", "--mount", "sh", "-c", script, status=125)
    assert "No space left" in result.stderr
    assert warnings(sonde, "full.sonde")


def test_a_limit_on_file_size_is_an_error_and_no_crash(sonde, program):
    command = [program("recording/three_parts.c"), 0.2]
    _, result = recorded(sonde, None, command, launcher=("prlimit", "--fsize=600"), status=125)
    assert "File too large" in result.stderr
    assert "large_part" in result.stdout


def test_a_closed_pipe_for_messages_loses_nothing(sonde, program):
    reader, writer = os.pipe()
    os.close(reader)
    profile, _ = recorded(sonde, None, [program("recording/three_parts.c"), 0.1], stderr=writer)
    os.close(writer)
    assert "large_part" in sonde.rows(profile)
    assert "cut" not in warnings(sonde, profile)


def test_a_closed_pipe_for_the_profile_is_an_error(sonde, service_program):
    os.mkfifo(sonde.folder / "pipe")
    recorder = sonde.start("record", "-o", "pipe", "--", service_program, stdin=subprocess.PIPE)
    with open(sonde.folder / "pipe", "rb") as pipe:
        assert pipe.read(5) == b"SONDE"
    Service(recorder)
    assert "Broken pipe" in finish(recorder, 125)


@pytest.mark.parametrize("limit", [5, 8, 12, 16, 24, 48])
def test_few_descriptors_give_a_profile_or_a_clear_error(sonde, program, limit):
    command = [program("recording/three_parts.c"), 0.1]
    launcher = ("prlimit", f"--nofile={limit}")
    profile, result = recorded(sonde, None, command, launcher=launcher, status=None)
    if result.returncode == 0:
        assert "large_part" in sonde.rows(profile) or warnings(sonde, profile)
    else:
        assert result.returncode == 125
        assert "open files" in result.stderr
        assert result.stdout == ""


@pytest.mark.parametrize("mib", [64, 128, 512])
def test_little_memory_gives_a_profile_or_a_clear_error(sonde, program, mib):
    command = [program("recording/three_parts.c"), 0.1]
    profile, result = recorded(sonde.capped(mib), None, command, status=None)
    if result.returncode == 0:
        assert "large_part" in sonde.rows(profile) or warnings(sonde, profile)
    else:
        assert result.returncode == 125
        assert "memory" in result.stderr or "cannot start" in result.stderr


def test_running_out_of_memory_is_an_error_like_any_other(sonde):
    (sonde.folder / "wide").write_text("".join(f"f{n}{'x' * 10**6} 1\n" for n in range(128)))
    assert "ulimit -v" in sonde.capped(128).run("report", "wide", status=2).stderr


@pytest.mark.parametrize("limit", [4, 7, 12, 24])
def test_few_descriptors_are_not_taken_for_another_cause(sonde, program, limit):
    need_root("tracing")
    limited = ("prlimit", f"--nofile={limit}", sonde.path)
    tracing = sonde.execute(*limited, "trace", "work", "--", program("traced.c"), status=None)
    assert tracing.returncode == 0 or "open files" in tracing.stderr
    advice = sonde.execute(*limited, "doctor", status=None).stdout
    assert not re.search("needs root|verifier", advice)
    assert "no process" not in advice or "open files" in advice


@with_engines("bpf", "perf", "ptrace")
def test_two_recorders_can_watch_one_process(sonde, service_program, engine):
    need_root("attaching with any engine")
    service = Service.start(sonde, service_program)
    recordings = [
        start_recording(sonde, *engine_flags(each), "-p", service.pid, name=f"{number}.sonde")
        for number, each in enumerate(["bpf", engine])
    ]
    service.order("w")
    service.end()
    for recorder, profile in recordings:
        finish(recorder)
        assert sonde.rows(profile)["old_thread_work"]["total"] == pytest.approx(0.2e9, rel=0.5)


def test_two_recorders_with_one_output_both_keep_their_profiles(sonde, service_program):
    first, profile = wrap_service(sonde, service_program)
    sonde.run("record", "--", "true")
    first.order("w")
    first.end()
    assert sonde.json("info", profile)["command"] == "true"
    assert "old_thread_work" in sonde.rows(f"{profile}.old")


@pytest.fixture
def program_with_own_source(sonde, stage):
    source = sonde.folder / "parts.c"
    source.write_text((stage / "programs/recording/three_parts.c").read_text())
    sonde.execute("gcc", "-O2", "-g", f"-I{stage}/programs/recording", source, "-o", "parts")
    return ["./parts", 0.1], source


def test_a_fifo_named_as_source_does_not_block(sonde, program_with_own_source):
    command, source = program_with_own_source
    source.unlink()
    os.mkfifo(source)
    assert "large_part" in sonde.rows(sonde.record(command))


def test_a_source_file_past_the_limit_is_left_out(sonde, program_with_own_source):
    command, source = program_with_own_source
    with source.open("a") as padding:
        padding.write("\n" * (16 << 20))
    capped = sonde.capped()
    profile = capped.record(command)
    assert "0.5 * seconds" not in capped.run("annotate", "large_part", profile).stdout


def test_under_sudo_source_is_read_with_the_invoking_users_rights(sonde, program_with_own_source):
    need_root("acting as sudo does")
    command, source = program_with_own_source
    readable = sonde.record(command, env=UNDER_SUDO)
    source.chmod(0o600)
    secret = sonde.record(command, env=UNDER_SUDO)
    source.unlink()
    assert "0.5 * seconds" in sonde.run("annotate", "large_part", readable).stdout
    assert "0.5 * seconds" not in sonde.run("annotate", "large_part", secret).stdout


@pytest.mark.parametrize("path", ["/proc/{pid}/cwd/secret", "/proc/{pid}/maps", "/proc/kallsyms"])
def test_under_sudo_nothing_of_roots_is_read_through_proc(sonde, path):
    need_root("acting as sudo does")
    inner = sonde.folder / "private" / "inner"
    inner.mkdir(parents=True)
    inner.parent.chmod(0o700)
    (inner / "secret").write_text("a line\n" * 9)
    path = path.format(pid=sonde.spawn("sleep", 1000, cwd=inner).pid)
    code = f'#line 1 "{path}"\nint main(void) {{ for (volatile int i = 0; i < 200000000;) i++; }}'
    sonde.execute("gcc", "-g", "-xc", "-", input=code)
    header = page_header(sonde, sonde.record(["./a.out"], env=UNDER_SUDO), env=UNDER_SUDO)
    assert path in header["files"]
    assert header["sourceLines"] == []
