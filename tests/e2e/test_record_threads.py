"""The recorder's two threads under ThreadSanitizer."""

import os
import shutil
import signal

import pytest

from support.engines import each_engine, engine_flags
from support.needs import need_tools
from support.recording import Service

pytestmark = pytest.mark.slow

RACE_STATUS = 66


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
