"""Starting `sonde server`, and speaking to it."""

import fcntl
import http.client
import itertools
import json
import re
import shutil
import subprocess
import time
import urllib.parse
from collections import Counter, namedtuple
from pathlib import Path

from support.clickhouse import DOWNLOAD_PAUSES, reserve_port
from support.needs import need_tools
from support.runner import TIMEOUT
from support.truth import wait_until

HOUR = 3600
DAY = 24 * HOUR
PERIOD_NS = 10_000_000  # of a folded upload that states no rate
PEERS = Path(__file__).resolve().parents[2] / "peers"

Reply = namedtuple("Reply", "status text body headers")
log_numbers = itertools.count()


def hours_ago(hours):
    """The start of an hour."""
    return (int(time.time()) // HOUR - hours) * HOUR


def folded(stacks):
    return "".join(f"{stack} {count}\n" for stack, count in stacks.items()).encode()


def peers_are_whole():
    """npm succeeds even if it could not download an optional package, such as chdb's engine."""
    packages = json.loads((PEERS / "package-lock.json").read_text())["packages"]
    return all((PEERS / path / "package.json").exists() for path in packages)


def download_peers():
    # This obeys the lock file too. `npm ci` would refuse it for listing chdb's engine for x86-64
    # Linux alone.
    command = ["npm", "install", "--no-save", "--ignore-scripts", "--no-audit", "--no-fund"]
    for pause in DOWNLOAD_PAUSES:
        time.sleep(pause)
        shutil.rmtree(PEERS / "node_modules", ignore_errors=True)
        failed = subprocess.run(command, cwd=PEERS, stdin=subprocess.DEVNULL).returncode
        if not failed and peers_are_whole():
            return
    raise RuntimeError(f"could not install the npm packages of {PEERS}")


def install_peers():
    """Installs the npm packages of other projects that the slow tests run against."""
    need_tools("node", "npm")
    with (PEERS / "package.json").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        done = PEERS / "node_modules" / ".installed"
        wanted = (PEERS / "package-lock.json").read_text()
        if not done.exists() or done.read_text() != wanted:
            download_peers()
            done.write_text(wanted)
    return PEERS


class Daemon:
    """A command of Sonde's that runs until it is stopped, with its messages in a file."""

    def __init__(self, sonde, *args, launcher=(), **options):
        self.sonde = sonde
        self._command = [*launcher, sonde.path, *args]
        self._options = options

    def start(self, *more_args):
        self._log = self.sonde.folder / f"log-{next(log_numbers)}"
        with self._log.open("w") as log:
            self.process = self.sonde.spawn(*self._command, *more_args, stderr=log, **self._options)
        return self

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def wait_for(self, pattern):
        def said():
            ended = self.process.poll() is not None
            found = re.search(pattern, self.log)
            assert found or not ended, f"it ended without saying {pattern!r}:\n{self.log}"
            return found

        return wait_until(said, pattern)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(TIMEOUT) == 0, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()


def start_agent(sonde, url, *flags, **options):
    agent = Daemon(sonde, "agent", "--server", url, *flags, **options).start()
    agent.wait_for("sampling with")
    return agent


def spooled(sonde):
    return sorted((sonde.folder / "spool").glob("*.sonde"))


class Server(Daemon):
    """It keeps its port from one start to the next."""

    def __init__(self, sonde, *flags, **options):
        self._holder = reserve_port()
        self.port = self._holder.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        super().__init__(sonde, "server", "--listen", f":{self.port}", *flags, **options)

    def start(self, *more_args):
        super().start(*more_args).wait_for("serving")
        return self

    def request(self, path, body=None, headers=None, **parameters):
        """A parameter that is a word of Python's takes an underscore: `from_`."""
        query = urllib.parse.urlencode({key.rstrip("_"): v for key, v in parameters.items()})
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT)
        try:
            method = "GET" if body is None else "POST"
            connection.request(method, f"{path}?{query}", body, headers or {})
            reply = connection.getresponse()
            data = reply.read()
            return Reply(reply.status, data.decode(errors="replace"), data, reply.headers)
        finally:
            connection.close()

    def ingest(self, name, stacks, when=None, status=200, **parameters):
        if when is not None:
            parameters["from_"] = when
        reply = self.request("/ingest", folded(stacks), name=name, **parameters)
        assert status in (None, reply.status), reply.text
        return reply

    def api(self, route, **parameters):
        reply = self.request(f"/api/v1/{route}", **{"from_": "40d", **parameters})
        assert reply.status == 200, reply.text
        return json.loads(reply.text)

    def stacks(self, selector="", **parameters):
        """The counts of the folded stacks that match; by default, over all time."""
        parameters = {"from_": "40d", "format": "folded", **parameters}
        reply = self.request("/api/v1/profile", selector=selector, **parameters)
        if reply.status == 404 and "no samples" in reply.text:
            return Counter()
        assert reply.status == 200, reply.text
        lines = (line.rsplit(" ", 1) for line in reply.text.splitlines())
        return Counter({stack: int(count) for stack, count in lines})

    def values(self, label, **parameters):
        """The samples of each value of a label."""
        rows = self.api("values", label=label, **parameters)["values"]
        return {row["value"]: row["samples"] for row in rows}

    def metric(self, name):
        return float(re.search(rf"^sonde_{name} (\S+)$", self.request("/metrics").text, re.M)[1])

    def wait_for_upkeep(self, rounds=None):
        """Waits for a whole round that began after this call."""
        goal = rounds or self.metric("upkeep_rounds_total") + 2

        def done():
            assert self.metric("upkeep_failures_total") == 0, self.log
            return self.metric("upkeep_rounds_total") >= goal

        wait_until(done, "a round of upkeep")

    def query(self, *args, **options):
        return self.sonde.run("query", "--server", self.url, *args, **options)


def capped_server(sonde, *flags, mib=1024, cpu_seconds=60, **options):
    """A server that dies if it takes much memory or time.

    Each thread's stack and heap would count in full against the address space, used or not.
    """
    capped = sonde.capped(mib, cpu_seconds, memory="data")
    return Server(capped, *flags, env={"MALLOC_ARENA_MAX": 2}, **options)
