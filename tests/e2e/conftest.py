"""Fixtures. Everything that a test runs lies in folders that `nobody` can use too."""

import hashlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.clickhouse import ClickHouse, find_clickhouse
from support.needs import need, need_tools
from support.runner import Runner

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("SONDE_BUILD", "build")).resolve()
PROGRAMS = Path(__file__).parent / "programs"

AMBIENT_SETTINGS = ("DEBUGINFOD_URLS", "SUDO_UID", "SUDO_GID", "SUDO_USER", "NO_COLOR", "PAGER")
AMBIENT_SETTINGS += ("SONDE_PAGER", "COLUMNS", "LINES")


def pytest_configure():
    """Makes the tests independent of how they were started."""
    os.umask(0o022)
    for name in AMBIENT_SETTINGS:
        os.environ.pop(name, None)
    os.environ.update(LC_ALL="C.UTF-8", no_proxy="*", NO_PROXY="*")
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGHUP, signal.SIGQUIT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)


def open_folder(mode):
    folder = Path(tempfile.mkdtemp(prefix="sonde-test-", dir="/tmp"))
    folder.chmod(mode)
    return folder


@pytest.fixture(scope="session")
def repository():
    return ROOT


@pytest.fixture(scope="session")
def stage():
    """A folder with copies of the build's products, and the test programs."""
    folder = open_folder(0o755)
    for product in [BUILD / "sonde", *BUILD.glob("libsonde.so*")]:
        if product.is_file():
            shutil.copy(product, folder)
    shutil.copytree(PROGRAMS, folder / "programs")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def workdir():
    folder = open_folder(0o777)
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def sonde(stage, workdir):
    runner = Runner(stage / "sonde", workdir)
    yield runner
    runner.end_all()


@pytest.fixture(scope="module")
def module_sonde(stage):
    """For fixtures that record once for a whole file of tests."""
    runner = Runner(stage / "sonde", open_folder(0o777))
    yield runner
    runner.end_all()
    shutil.rmtree(runner.folder, ignore_errors=True)


@pytest.fixture(scope="session")
def program(stage):
    """Compiles a file of programs/, once: `program("spin.c", "-O0", compiler="clang")`.

    The flags follow `-O2 -g -pthread`, so they may override those.
    """

    def build(source, *flags, compiler=None, name=None):
        compiler = compiler or ("g++" if source.endswith(".cpp") else "gcc")
        need_tools(compiler)
        words = [compiler, "-O2", "-g", "-pthread", stage / "programs" / source, *flags]
        key = hashlib.sha256(repr(words).encode()).hexdigest()[:12]
        output = stage / key / (name or Path(source).stem)
        if not output.exists():
            output.parent.mkdir(exist_ok=True)
            subprocess.run([*words, "-o", output], check=True, cwd=output.parent)
        return output

    return build


@pytest.fixture(scope="session")
def samples():
    """The folder of other projects' profile files, which is no part of this repository."""
    folder = os.environ.get("SONDE_SAMPLES", ROOT.parent / "shared" / "samples")
    if not Path(folder).is_dir():
        pytest.skip("set SONDE_SAMPLES to a folder of public profile files")
    return Path(folder).resolve()


@pytest.fixture(scope="module")
def shards(module_sonde):
    """Two ClickHouse servers."""
    program = find_clickhouse()
    need(program, "clickhouse-common is not installed")
    started = []
    try:
        started.extend(ClickHouse(program, module_sonde.folder / name) for name in "ab")
        yield started
    finally:
        for shard in started:
            shard.close()
