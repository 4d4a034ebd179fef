"""Running Sonde and other programs, as a user would."""

import contextlib
import copy
import itertools
import json
import os
import pwd
import signal
import subprocess
from collections import Counter

from support.needs import need_tools

TIMEOUT = 240


class Runner:
    """Starts processes in one test's folder, and ends those that outlive the test."""

    def __init__(self, executable, folder):
        self.path = executable
        self.folder = folder
        self._started = []
        self._numbers = itertools.count(1)
        self._caps = ()

    def capped(self, mib=1024, cpu_seconds=60, memory="as"):
        """A runner whose processes each die past this much memory or CPU time.

        `memory` is what prlimit counts: the address space, or only the private "data".
        """
        need_tools("prlimit")
        runner = copy.copy(self)
        runner._caps = ("prlimit", f"--{memory}={mib << 20}", f"--cpu={cpu_seconds}", "--core=0")
        return runner

    def spawn(self, *command, user=None, env=None, **options):
        """Starts any program, with its output piped. `env` adds to the environment."""
        environment = {
            **os.environ,
            "XDG_CACHE_HOME": str(self.folder / f"cache-{user or 'own'}"),
            **{name: str(value) for name, value in (env or {}).items()},
        }
        if user:
            entry = pwd.getpwnam(user)
            options.update(user=entry.pw_uid, group=entry.pw_gid, extra_groups=[])
            environment["HOME"] = entry.pw_dir
        defaults = {
            "cwd": self.folder,
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "start_new_session": True,
        }
        if options.get("text", True):
            defaults.update(text=True, errors="backslashreplace")
        words = [str(word) for word in (*self._caps, *command)]
        process = subprocess.Popen(words, env=environment, **{**defaults, **options})
        self._started.append(process)
        return process

    def execute(self, *command, status=0, input=None, timeout=TIMEOUT, **options):
        """Runs any program to its end, expecting `status` unless that is None."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        process = self.spawn(*command, **options)
        stdout, stderr = process.communicate(input, timeout)
        assert status in (None, process.returncode), (
            f"{process.args} exited with {process.returncode}, not {status}:\n{stderr}"
        )
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def start(self, *args, **options):
        return self.spawn(self.path, *args, **options)

    def run(self, *args, **options):
        return self.execute(self.path, *args, **options)

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    def record(self, command, *flags, **options):
        """Records a command, given as a list, and returns the profile's path."""
        profile = self.folder / f"recording-{next(self._numbers)}.sonde"
        self.run("record", "-o", profile, *flags, "--", *command, **options)
        return profile

    def rows(self, profile, *flags):
        """The rows of `report --json`, by name. Of namesakes, the costliest stands."""
        rows = {}
        for row in self.json("report", profile, *flags)["rows"]:
            if row["total"] >= rows.get(row["name"], row)["total"]:
                rows[row["name"]] = row
        return rows

    def stacks(self, profile, *flags):
        """The folded stacks, as tuples from the root, with their counts."""
        stacks = Counter()
        for line in self.run("export", profile, "-f", "folded", *flags).stdout.splitlines():
            stack, count = line.rsplit(" ", 1)
            stacks[tuple(stack.split(";"))] += int(count)
        return stacks

    def end_all(self):
        for process in self._started:
            if process.poll() is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.kill()
                process.wait()
            for stream in (process.stdout, process.stderr):
                if stream:
                    stream.close()
