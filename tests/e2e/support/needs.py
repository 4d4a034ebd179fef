"""What a test needs of the machine. Without it the test skips, except in CI as root."""

import os
import shutil

import pytest

IS_ROOT = os.geteuid() == 0


def need(condition, reason):
    if condition:
        return
    if IS_ROOT and os.environ.get("CI"):
        pytest.fail(f"may not be skipped in CI: {reason}")
    pytest.skip(reason)


def need_root(purpose="this"):
    need(IS_ROOT, f"{purpose} needs root")


def need_tools(*names):
    for name in names:
        need(shutil.which(name), f"{name} is not installed")
