"""Sonde's threads under ThreadSanitizer."""

import os
import shlex
import shutil
import signal
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.engines import each_engine, engine_flags
from support.fleet import Daemon, Server
from support.folded import write_folded
from support.needs import need_root, need_tools
from support.recording import Service, finish
from support.runner import Runner
from support.tmux import Terminal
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


@pytest.mark.parametrize("store", ["sqlite", "clickhouse"])
def test_the_server_and_the_agent_have_no_data_race(request, sonde, watched, program, store):
    need_root("sampling with any engine")
    shards = request.getfixturevalue("shards") if store == "clickhouse" else []
    flags = [word for shard in shards for word in ("--clickhouse", f"{shard.url}/races")]
    server = Server(watched, *flags, "--upkeep-interval", "100ms", env=OWN_ACCESSES).start()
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


@pytest.mark.parametrize(("way", "name"), [("family", "work"), ("plugin", "cbrt")])
def test_tracing_a_command_has_no_data_race(watched, program, way, name):
    need_root("tracing")
    result = watched.run("trace", name, "--args", "--", program("traced.c"), way)
    assert " calls" in result.stderr


def test_a_trace_that_ends_before_its_command_has_no_data_race(watched, program):
    need_root("tracing")
    words = ("trace", "work", "-d", "200ms", "--", program("traced.c"), "serve")
    tracer = watched.start(*words, stdin=subprocess.PIPE)
    next(line for line in tracer.stderr if "the trace has ended" in line)
    finish(tracer)


def test_top_has_no_data_race(sonde, watched, program):
    need_root("attaching")
    target = sonde.spawn(program("annotated.c"), 3600)
    terminal = Terminal(watched, f"$sonde top -p {target.pid} --interval 100ms; echo status $?")
    terminal.wait_for("Functions by self cost", "inlined_part")
    terminal.press("Enter")
    terminal.wait_for("Callers of")
    terminal.press("q")
    assert "status 0" in terminal.wait_for("status")


def test_serving_the_viewer_has_no_data_race(watched):
    profile = write_folded(watched, {"main": 1})
    viewer = Daemon(watched, "view", profile, "--no-browser", env=OWN_ACCESSES).start()
    url = viewer.wait_for(r"http://\S+/")[0]
    with ThreadPoolExecutor(8) as pool:
        pages = set(pool.map(lambda _: urllib.request.urlopen(url).read(), range(64)))
    assert len(pages) == 1
    viewer.stop()
