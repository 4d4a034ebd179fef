"""Comparing sampled figures with a truth, within what the number of samples allows."""

import math
import time

import pytest

# A correct profiler strays this many standard deviations about once in two million checks.
SIGMAS = 5


def share_tolerance(share, samples):
    return SIGMAS * math.sqrt(share * (1 - share) / samples)


def assert_share(measured, true_share, samples, what="share"):
    tolerance = share_tolerance(true_share, samples)
    assert abs(measured - true_share) <= tolerance, (
        f"{what}: measured {measured:.4f}, true {true_share:.4f}, "
        f"allowed {tolerance:.4f} for {samples} samples"
    )


def wait_until(condition, what, timeout=120):
    """Polls until `condition()` is true, and returns that value."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"gave up waiting for {what}")
        time.sleep(0.02)
    return result
