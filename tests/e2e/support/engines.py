"""Running a test with each engine: `@each_engine`, or `@with_engines("bpf", "perf")`."""

from pathlib import Path

import pytest

from support.needs import IS_ROOT, need, need_root

ENGINES = ("bpf", "perf", "timer", "ptrace")


def perf_paranoia():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def unprivileged_user():
    """The `user` argument that runs a command without privilege."""
    return "nobody" if IS_ROOT else None


def engine_flags(engine):
    """The flags of `record` that choose an engine. Skips if this user may not have it."""
    if engine == "bpf":
        need_root("the bpf engine")
    elif engine == "perf":
        need(IS_ROOT or perf_paranoia() <= 2, "perf events are refused")
    return ("--engine", engine)


def with_engines(*names):
    return pytest.mark.parametrize("engine", names)


each_engine = with_engines(*ENGINES)
