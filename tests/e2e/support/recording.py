"""What the tests of `sonde record` share."""

import re
import subprocess

from support.engines import engine_flags
from support.truth import wait_until


def recorded(sonde, engine, command, *flags, launcher=(), **options):
    """Records a command to profile.sonde. Returns the path, and the finished `sonde record`."""
    words = ("record", *(engine_flags(engine) if engine else ()), *flags, "--", *command)
    return sonde.folder / "profile.sonde", sonde.execute(*launcher, sonde.path, *words, **options)


def printed_truth(result):
    """The figures that a test program printed, as lines of `NAME NUMBER`."""
    return {name: float(value) for name, value in map(str.split, result.stdout.splitlines())}


def total_seconds(rows, name):
    return rows[name]["total"] / 1e9 if name in rows else 0


def assert_parts(sonde, profile, truth, points=0.02):
    """Holds the shares of parts that ran one after another, or side by side, against the truth.

    A clock samples evenly, so chance acts only where a part starts or ends. Time that the machine
    took from the program or from the sampler, which shows in the total, may fall on any part.
    A ptrace sampler that was held up gives all that time to one sample, so fewer are effective.
    """
    report = sonde.json("report", profile)
    rows = {row["name"]: row for row in report["rows"]}
    sampled = sum(total_seconds(rows, name) for name in truth)
    spent = sum(truth.values())
    disturbance = abs(sampled - spent) / spent
    assert disturbance < 0.3, f"{sampled:.3f} s sampled of {spent:.3f} s"
    allowed = points + disturbance + 10 / report["effective_samples"]
    for name, seconds in truth.items():
        share = total_seconds(rows, name) / sampled
        assert abs(share - seconds / spent) <= allowed, f"{name}: {share:.3f}, truth {truth}"


def warnings(sonde, profile):
    return "\n".join(sonde.json("info", profile)["warnings"])


def percent_in(text, pattern):
    """The percentage in the first match of `pattern`, where it stands as `N%`, as a share."""
    match = re.search(pattern.replace("N%", r"(\d+)%"), text)
    assert match, text
    return int(match[1]) / 100


def stacks_through(stacks, name):
    found = {stack: count for stack, count in stacks.items() if name in stack}
    assert found, f"no stack has {name}: {list(stacks)[:20]}"
    return found


def whole_stacks_through(stacks, name, least_share=0.95):
    """The stacks with a function that reach the root, which nearly all must."""
    found = stacks_through(stacks, name)
    whole = {stack: count for stack, count in found.items() if stack[0] == "_start"}
    assert whole, list(found)[:5]
    assert sum(whole.values()) + 2 >= least_share * sum(found.values()), list(found)[:5]
    assert all(stack[0] == "[truncated]" for stack in found.keys() - whole.keys())
    return whole


def has_samples_in(sonde, profile, name):
    """Whether a profile, which may still be growing, shows a function."""
    return name in sonde.run("export", profile, "-f", "folded", status=None).stdout


def start_recording(sonde, *flags, name="profile.sonde", launcher=(), **options):
    """Starts `sonde record`, and returns it and its file once it samples."""
    profile = sonde.folder / name
    recorder = sonde.spawn(*launcher, sonde.path, "record", "-o", profile, *flags, **options)
    wait_until(lambda: profile.exists() or recorder.poll() is not None, "the recording to start")
    assert profile.exists(), recorder.stderr.read()
    return recorder, profile


def finish(process, status=0):
    """Waits for a process, whose input is closed, and returns its standard error."""
    _, errors = process.communicate(timeout=240)
    assert process.returncode == status, errors
    return errors


class Service:
    """A running programs/recording/service.c, or a recorder that wraps one."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid
        self.order(".")

    @classmethod
    def start(cls, sonde, *command, **options):
        return cls(sonde.spawn(*command, stdin=subprocess.PIPE, **options))

    def order(self, orders):
        for order in orders:
            self.process.stdin.write(order)
            self.process.stdin.flush()
            assert self.process.stdout.readline() == f"{order}\n"

    def end(self):
        return finish(self.process)
