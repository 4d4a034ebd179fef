"""Sonde's threads under ThreadSanitizer."""

import os
import shlex
import shutil
import signal
import subprocess

import pytest

from support.engines import each_engine, engine_flags
from support.fleet import Daemon, Server
from support.needs import need_root, need_tools
from support.recording import Service
from support.runner import Runner
from support.truth import wait_until
from support.uploaders import Uploaders

pytestmark = pytest.mark.slow

RACE_STATUS = 66

# SQLite and other libraries order their own accesses in ways that the sanitizer cannot see, so only
# those that Sonde's code makes itself are judged.
OWN_ACCESSES = {"TSAN_OPTIONS": f"exitcode={RACE_STATUS} ignore_interceptors_accesses=1"}


@pytest.fixture(scope="module")
def sanitized_sonde(module_sonde, repository, stage):
    need_tools("meson", "ninja", "setarch")
    build = repository / "build-tsan"
    if not (build / "build.ninja").exists():
        options = ("-Db_sanitize=thread", "-Doptimization=0", "-Ddebug=false")
        module_sonde.execute("meson", "setup", *options, build, repository)
    module_sonde.execute("ninja", "-C", build, "sonde", timeout=3000)
    for library in stage.glob("libsonde.so*"):
        shutil.copy(library, module_sonde.folder)
    # Older sanitizers cannot cope with all of a newer kernel's address randomization.
    return "setarch", os.uname().machine, "-R", shutil.copy(build / "sonde", module_sonde.folder)


@each_engine
def test_recording_has_no_data_race(sonde, sanitized_sonde, program, engine):
    flags = (*engine_flags(engine), "--wall", "--heap", "--", program("recording/service.c"))
    settings = {"TSAN_OPTIONS": f"exitcode={RACE_STATUS}"}
    service = Service.start(sonde, *sanitized_sonde, "record", *flags, env=settings)
    service.order("wt")
    for state in ("paused", "sampling"):
        service.process.send_signal(signal.SIGUSR2)
        next(line for line in service.process.stderr if line == f"sonde: {state}\n")
    service.order("cx")
    assert "ThreadSanitizer" not in service.end()
    assert "child_work" in sonde.rows("profile.sonde", "--metric", "cpu")


@pytest.fixture
def watched(sonde, sanitized_sonde):
    """Like `sonde`, but each command fails if it had a data race."""
    script = sonde.folder / "sanitized"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, sanitized_sonde))} "$@"\n')
    script.chmod(0o755)
    runner = Runner(script, sonde.folder)
    yield runner
    runner.end_all()


def test_the_server_and_the_agent_have_no_data_race(sonde, watched, program):
    need_root("sampling with any engine")
    server = Server(watched, "--upkeep-interval", "100ms", env=OWN_ACCESSES).start()
    target = sonde.spawn(program("fleet_service.c"), stdin=subprocess.PIPE)
    flags = ("--server", server.url, "-p", target.pid, "--interval", "100ms", "--spool", "spool")
    agent = Daemon(watched, "agent", *flags, "--wall", env=OWN_ACCESSES).start()
    wait_until(lambda: server.metric("uploads_total") >= 3, "the agent's uploads")
    agent.stop()
    with Uploaders([server], hosts=3) as load:
        for _ in range(3):
            load.wait_for_more(5)
            assert server.stacks()
            server.wait_for_upkeep()
    assert server.stacks('service="load"') == load.acknowledged
    server.stop()


def test_a_snapshot_has_no_data_race(sonde, watched, program):
    need_root("attaching")
    service = Service.start(sonde, program("recording/service.c"))
    assert "main" in watched.run("stacks", service.pid, env=OWN_ACCESSES).stdout
