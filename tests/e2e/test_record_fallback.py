"""Where perf events or eBPF are refused: what `auto` falls back to, and what `doctor` says."""

import json
import signal
import subprocess

import pytest

from support.engines import perf_paranoia, unprivileged_user
from support.needs import need, need_root
from support.recording import Service, finish, recorded, start_recording, whole_stacks_through

NO_PERF = ("bpf", "perf_event_open")


@pytest.fixture
def denying(program):
    return lambda *calls: (program("recording/deny.c"), *calls, "--")


def doctor(sonde, launcher=(), **options):
    result = sonde.execute(*launcher, sonde.path, "doctor", "--json", **options)
    found = json.loads(result.stdout)
    return found["default_engine"], {
        row["name"]: row for row in found["engines"] + found["features"]
    }


def notices(result):
    return [line for line in result.stderr.splitlines() if line.startswith("sonde: using")]


def test_root_gets_bpf_and_no_notice(sonde):
    need_root("the bpf engine")
    profile, result = recorded(sonde, None, ["true"])
    assert sonde.json("info", profile)["engine"] == "bpf"
    assert notices(result) == []
    best, found = doctor(sonde)
    assert best == "bpf"
    assert all(found[name]["usable"] for name in ("bpf", "perf", "timer", "ptrace", "system"))


@pytest.mark.parametrize(
    ("denied", "flags", "engine"),
    [
        (("bpf",), (), "perf"),
        (NO_PERF, (), "timer"),
        (NO_PERF, ("-static",), "ptrace"),
        ((*NO_PERF, "process_vm_readv", "pidfd_open"), ("-static",), "ptrace"),
    ],
)
def test_auto_falls_back_and_says_so_in_one_line(sonde, program, denying, denied, flags, engine):
    need_root("a start from the best engine")
    command = [program("recording/three_parts.c", *flags), 0.3]
    profile, result = recorded(sonde, None, command, launcher=denying(*denied))
    (notice,) = notices(result)
    assert f"using the {engine} engine" in notice
    assert "seccomp" in notice
    assert sonde.json("info", profile)["engine"] == engine
    assert whole_stacks_through(sonde.stacks(profile), "large_part")


def test_attaching_falls_back_to_ptrace(sonde, program, denying):
    need_root("tracing a process that is no child")
    service = Service.start(sonde, program("recording/service.c"))
    recorder, profile = start_recording(sonde, "-p", service.pid, launcher=denying(*NO_PERF))
    service.order("w")
    recorder.send_signal(signal.SIGTERM)
    assert "using the ptrace engine" in finish(recorder)
    assert "old_thread_work" in sonde.rows(profile)


def test_with_no_engine_left_each_cause_is_named_and_the_command_does_not_run(
    sonde, program, denying
):
    command = [program("recording/three_parts.c", "-static")]
    _, result = recorded(sonde, None, command, launcher=denying(*NO_PERF, "ptrace"), status=125)
    assert result.stdout == ""
    for cause in ("blocks perf_event_open", "static", "blocks ptrace"):
        assert cause in result.stderr


def test_doctor_tells_seccomp_from_the_sysctl(sonde, denying):
    best, found = doctor(sonde, denying(*NO_PERF, "ptrace"), user=unprivileged_user())
    assert best == "timer"
    assert "seccomp" in found["perf"]["cause"]
    assert "seccomp=unconfined" in found["perf"]["remedy"]
    assert "SYS_PTRACE" in found["ptrace"]["remedy"]
    text = sonde.execute(*denying(*NO_PERF), sonde.path, "doctor").stdout
    assert "not usable: a seccomp filter blocks perf_event_open" in text
    assert "will use timer" in text


def seeing_sysctls(sonde, **values):
    """A launcher under which `nobody` reads these values in a mock of /proc/sys/kernel."""
    need_root("a mount namespace")
    for name, value in values.items():
        path = sonde.folder / "sysctls" / name.replace("__", "/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{value}\n")
    script = 'mount --bind sysctls /proc/sys/kernel && exec "$@"'
    as_nobody = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
    return ("unshare", "--mount", "sh", "-c", script, "sh", *as_nobody)


@pytest.mark.parametrize("level", [-1, 2, 3, 4])
def test_the_sysctl_is_blamed_only_when_it_is_the_cause(sonde, denying, level):
    launcher = (*seeing_sysctls(sonde, perf_event_paranoid=level), *denying("paranoid"))
    best, found = doctor(sonde, launcher)
    assert best == "timer"
    assert (f"perf_event_paranoid is {level}" in found["perf"]["cause"]) == (level > 2)
    assert ("perf_event_paranoid=2" in found["perf"]["remedy"]) == (level > 2)


def test_doctor_names_yama(sonde):
    _, found = doctor(sonde, seeing_sysctls(sonde, yama__ptrace_scope=1))
    assert "ptrace_scope is 1" in found["attach"]["cause"]


def test_a_rate_above_the_kernels_limit_is_lowered(sonde, program):
    need(perf_paranoia() <= 2, "perf events are refused")
    launcher = seeing_sysctls(sonde, perf_event_max_sample_rate=201)
    command = [program("recording/three_parts.c"), 0.3]
    profile, _ = recorded(sonde.capped(), "perf", command, "-F", 5000, launcher=launcher)
    info = sonde.json("info", profile)
    assert info["total"] / info["samples"] == pytest.approx(1e9 / 201, rel=0.01)
    assert info["frequency_hz"] == 201


def test_a_machine_without_the_counter_says_so(sonde):
    _, found = doctor(sonde)
    result = sonde.run("record", "-e", "cycles", "--", "true", status=None)
    if found["counters"]["usable"]:
        assert sonde.json("info")["metric"] == "cycles"
    else:
        assert result.returncode == 125
        assert "no counter for cycles" in result.stderr


def test_two_recorders_work_without_a_memlock_allowance(sonde, program):
    options = {"launcher": ("prlimit", "--memlock=0"), "user": unprivileged_user()}
    recordings = [
        start_recording(
            sonde, "--", program("recording/service.c"), name=name, stdin=subprocess.PIPE, **options
        )
        for name in ("first.sonde", "second.sonde")
    ]
    services = [Service(recorder) for recorder, _ in recordings]
    for service, (_, profile) in zip(services, recordings, strict=True):
        service.order("w")
        errors = service.end()
        assert "using the perf engine" in errors or "cannot lock" in errors or perf_paranoia() > 2
        assert "old_thread_work" in sonde.rows(profile)
