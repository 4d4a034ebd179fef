"""The stated limits of a server and an agent, each tried under a cap on memory and CPU time."""

import contextlib
import gzip
import http.client
import itertools
import json
import os
import resource
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.clickhouse import EmptyShard
from support.engines import engine_flags
from support.fleet import HOUR, Server, capped_server, hours_ago, spooled, start_agent
from support.formats import message, pprof_of
from support.needs import IS_ROOT, need
from support.runner import TIMEOUT
from support.truth import wait_until

MIB = 1 << 20
SQLITE_PAGE_COUNT_OFFSET = 28  # in its header
UNHURRIED = ("--upkeep-interval", "1d", "--query-timeout", "1h")


@pytest.fixture
def capped(sonde):
    server = capped_server(sonde)
    yield server
    server.stop()


def assert_refused(reply, status, words):
    assert (reply.status, words in reply.text) == (status, True), reply.text


def upload(server, body, labels="a"):
    return server.request("/api/v1/profiles", body, labels=labels)


def pprof_with_series(count):
    """Each has one sample, and its own value of the label `main`."""
    samples = (
        message((1, 1), (2, 1), (3, message((1, 3), (2, 6 + number)))) for number in range(count)
    )
    return pprof_of(*samples, more=[(6, b"%d" % number) for number in range(count)])


def test_bodies_are_limited_as_sent_and_as_expanded(sonde, capped):
    capped.start()
    assert_refused(capped.request("/ingest", bytes(17 << 20), name="a"), 413, "16.0 MiB")
    in_pieces = (bytes(1 << 20) for _ in range(17))
    assert_refused(capped.request("/ingest", in_pieces, name="a"), 413, "16.0 MiB")
    bomb = gzip.compress(b"%s 1\n" % (b"f" * 1021) * 16384) * 256  # 4 GiB
    assert_refused(capped.request("/ingest", bomb, name="a", format="folded"), 413, "64.0 MiB")

    capped.stop()
    capped.start("--max-expanded", "1K", "--max-body", "100K")
    (sonde.folder / "in.folded").write_text("".join(f"main;f{n} 1\n" for n in range(1000)))
    for kind in ("sonde", "pprof"):
        body = sonde.run("export", "in.folded", "-f", kind, text=False).stdout
        assert_refused(capped.request("/api/v1/profiles", body, labels="a"), 413, "1.00 KiB")
    assert capped.stacks() == {}


def test_a_cut_upload_is_refused_whole(sonde, capped):
    capped.start()
    (sonde.folder / "in.folded").write_text("main 1\n")
    body = sonde.run("export", "in.folded", "-f", "sonde", text=False).stdout
    for length in range(0, len(body), 7):
        assert capped.request("/api/v1/profiles", body[:length], labels="a").status == 400
    assert_refused(capped.request("/api/v1/profiles", body), 400, "'labels' is missing")
    assert capped.stacks() == {}


def test_an_upload_is_limited_in_series(capped):
    capped.start()
    assert_refused(upload(capped, pprof_with_series(10_001)), 413, "more than 10,000 series")
    assert capped.stacks() == {}
    assert upload(capped, pprof_with_series(10_000)).status == 200
    assert len(capped.values("main")) == 10_000


def upload_most_frames(server, root=b"f", more=b""):
    stacks = b"".join(b"%s;%sleaf%d 1\n" % (root, b"f;" * 4094, n) for n in range(4096))
    return server.request("/ingest", gzip.compress(stacks + more, 1), name="a", format="folded")


def test_an_upload_is_limited_in_frames(capped):
    capped.start()
    assert_refused(upload_most_frames(capped, more=b"main 1\n"), 413, "more than 16,777,216 frames")
    assert capped.stacks() == {}
    assert upload_most_frames(capped).status == 200
    assert capped.stacks().total() == 4096


@pytest.mark.slow
def test_an_answer_is_limited_in_frames(sonde):
    server = capped_server(sonde, *UNHURRIED, mib=3072, cpu_seconds=240).start()
    for number in range(16):
        assert upload_most_frames(server, b"root%d" % number).status == 200
    server.ingest("b", {"main": 1})
    assert_refused(server.request("/api/v1/profile"), 422, "more than 268,435,456 frames")
    report = server.query("a", "--metric", "samples", "--json").stdout
    assert json.loads(report)["total"] == 16 * 4096
    server.stop()


def test_an_upload_is_limited_in_names(capped):
    def pprof_with_lines(count):
        """The file holds the long name once; a store holds it for each line."""
        lines = range(2, 2 + count)
        more = [(6, b"f" * (64 * 1024 - 64)), (5, message((1, 2), (2, 6)))]
        more += [(4, message((1, line), (4, message((1, 2), (2, line))))) for line in lines]
        return pprof_of(*(message((1, line), (2, 1)) for line in lines), more=more)

    capped.start()
    for count in (1025, 100_000):
        assert_refused(upload(capped, pprof_with_lines(count)), 413, "more than 64.0 MiB")
    long_labels = ",".join(f"k{n}={'v' * 1024}" for n in range(7))
    assert_refused(upload(capped, pprof_with_series(10_000), long_labels), 413, "than 64.0 MiB")
    assert capped.stacks() == {}
    assert upload(capped, pprof_with_lines(1024)).status == 200
    assert capped.stacks().total() == 1024


def test_labels_values_and_times_are_limited(capped):
    def named(labels):
        return capped.ingest(f"a{{{','.join(labels)}}}", {"main": 1}, status=None)

    capped.start()
    assert named([f"{'k' * 126}{n:02}={'v' * 1024}" for n in range(31)]).status == 200
    assert_refused(named([f"k{n}=v" for n in range(32)]), 413, "more than 32 labels")
    assert_refused(named([f"{'k' * 129}=v"]), 413, "longer than 128 bytes")
    assert_refused(named([f"k={'v' * 1025}"]), 413, "longer than 1024 bytes")
    assert_refused(capped.ingest("a", {"main": 2**33}, status=None), 413, "more than 2^50")
    future = int(time.time()) + 7200
    assert_refused(capped.ingest("a", {"main": 1}, future, status=None), 400, "in the future")
    past = hours_ago(8 * 24)
    assert_refused(capped.ingest("a", {"main": 1}, past, status=None), 400, "--detail-retention")
    assert capped.stacks() == {"main": 1}
    capped.ingest("a", {"main": 1}, int(time.time()) + HOUR)
    capped.ingest("a", {"main": 1}, hours_ago(7 * 24 - 2))
    capped.ingest("a.alloc_space", {"main": 2**50})
    assert_refused(capped.ingest("a.alloc_space", {"a": 2**50, "b": 1}, status=None), 413, "2^50")


def test_new_series_are_refused_past_the_limit_and_known_ones_go_on(capped):
    capped.start("--max-series", 3)
    statuses = [capped.ingest(f"s{n}", {"main": 1}, status=None).status for n in range(8)]
    assert statuses[:3] == [200] * 3
    assert statuses.count(429) >= 2  # five, unless a new hour began meanwhile
    assert "limit of 3 series" in capped.log
    capped.ingest("s0", {"main": 1})
    assert capped.stacks() == {"main": statuses.count(200) + 1}


@pytest.mark.slow
def test_a_million_series_are_taken_in_an_hour_and_read_by_a_query(sonde, shards):
    """SQLite would take a minute to store them."""
    server = capped_server(sonde, "--clickhouse", shards[0].url, *UNHURRIED).start()
    body, hour = pprof_with_series(10_000), hours_ago(0)
    with ThreadPoolExecutor(10) as pool:
        replies = pool.map(lambda host: upload(server, body, f"a{{host={host}}}"), range(100))
        assert {reply.text for reply in replies} == {"stored\n"}
    reply = server.ingest("b", {"main": 1}, status=None)
    if hours_ago(0) == hour:
        assert_refused(reply, 429, "limit of 1,000,000 series an hour")
    assert server.stacks("a") == {"main": 1_000_000}

    server.stop()
    server.start().ingest("b", {"main": 1})
    assert_refused(server.request("/api/v1/profile"), 422, "more than 1,000,000 series")
    assert list(server.stacks("b")) == ["main"]
    server.stop()


@pytest.mark.slow
def test_an_answer_is_limited_in_stacks(sonde):
    server = capped_server(sonde, *UNHURRIED).start()
    stacks = {f"f{n // 250};g{n % 250}": 1 for n in range(50_000)}
    for host in range(100):
        server.ingest(f"a{{host={host}}}", stacks)
    server.ingest("b", {"main": 1})
    assert_refused(server.request("/api/v1/profile", keep="host"), 422, "5,000,000 distinct stacks")
    assert server.stacks("a", keep="host") == dict.fromkeys(stacks, 100)
    server.stop()


def test_queries_are_limited(capped):
    def ask(route="profile", **parameters):
        return capped.request(f"/api/v1/{route}", **parameters)

    capped.start().ingest(f"{'a' * 60}!", {"main": 1})
    for within in ("a" * 40000, "a=b," * 64):
        assert_refused(ask(selector=within), 404, "no samples match")
    steps = {"from_": hours_ago(4), "step": 1}
    assert len(capped.api("timeline", to=steps["from_"] + 10_000, **steps)["points"]) == 10_000
    assert_refused(ask(selector="a" * 40001), 422, "longer than 40000 bytes")
    assert_refused(ask(selector="a=b," * 65), 422, "more than 64 conditions")
    assert_refused(ask(selector='service=~"(a|aa)+\\d?"'), 422, "100,000 steps")
    assert_refused(ask("timeline", to=steps["from_"] + 10_001, **steps), 422, "10000 points")
    assert_refused(ask(keep="k," * 33), 422, "more than 32 labels")
    capped.stop()
    capped.start("--query-timeout", "1us")
    assert_refused(ask(), 422, "--query-timeout")


def test_a_result_is_limited_in_kept_labels(capped):
    capped.start()
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda n: capped.ingest(f"a{{k={n}}}", {"main": 1}), range(2001)))
    assert_refused(capped.request("/api/v1/profile", keep="k"), 422, "over 2000 groups")
    assert capped.stacks('k!="0"', keep="k") == {"main": 2000}


class Gate:
    """Holds up a shard's answers until it is opened."""

    def __init__(self, rows):
        self.waiting = []
        self.opened = threading.Event()
        self._rows = rows

    def __call__(self):
        self.waiting.append(None)
        self.opened.wait(TIMEOUT)
        return self._rows


def test_a_ninth_query_waits_until_its_timeout(sonde):
    with EmptyShard() as shard, ThreadPoolExecutor(8) as pool:
        server = capped_server(sonde, "--clickhouse", shard.url, "--query-timeout", "200ms")
        server.start().wait_for_upkeep(1)
        gate = shard.answers["FROM state"] = Gate(shard.answers["FROM state"])
        held = [pool.submit(server.request, "/api/v1/labels") for _ in range(8)]
        try:
            wait_until(lambda: len(gate.waiting) == 8, "eight queries")
            assert_refused(server.request("/api/v1/labels"), 429, "limit of 8 queries at once")
            assert len(gate.waiting) == 8
            server.ingest("a", {"main": 1})
        finally:
            gate.opened.set()
        assert 429 not in [query.result().status for query in held]
        wait_until(lambda: server.request("/api/v1/labels").status == 200, "an answer")


@pytest.mark.parametrize(
    "flags", [("--query-timeout", "200ms"), pytest.param((), marks=pytest.mark.slow)]
)
def test_a_query_that_a_shard_holds_up_ends_at_its_timeout(sonde, flags):
    gate = Gate(b"")
    with EmptyShard({"FROM entries": gate}) as shard:
        server = capped_server(sonde, "--clickhouse", shard.url, *flags).start()
        assert_refused(server.request("/api/v1/labels"), 503, "--query-timeout")
        gate.opened.set()
        assert server.request("/healthz").status == 200


@pytest.fixture
def many_files():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    need(hard >= 4096, "too few files may be open")
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def connect(server):
    return contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=TIMEOUT))


def health(connection):
    """A connection that was answered stays open."""
    connection.request("GET", "/healthz")
    reply = connection.getresponse()
    return reply.status, reply.read().decode()


@pytest.mark.parametrize(("flags", "limit"), [((), 1024), (("--max-connections", 4), 4)])
def test_connections_past_the_limit_are_told_so(sonde, many_files, flags, limit):
    # The cap counts the whole stack of each connection's thread.
    server = capped_server(sonde, *flags, launcher=("prlimit", f"--stack={MIB // 2}")).start()
    with contextlib.ExitStack() as connections:
        for _ in range(limit):
            assert health(connections.enter_context(connect(server)))[0] == 200
        assert_refused(server.request("/healthz"), 503, f"limit of {limit:,} connections")
    wait_until(lambda: server.request("/healthz").status == 200, "the connections to close")
    server.stop()


@pytest.mark.slow
def test_idle_connections_are_closed_and_busy_ones_stay(capped):
    capped.start()
    address = ("127.0.0.1", capped.port)
    with (
        connect(capped) as busy,
        socket.create_connection(address, 1) as silent,
        socket.create_connection(address, 1) as stalled,
    ):
        stalled.sendall(b"POST /ingest?name=a HTTP/1.1\r\nContent-Length: 99\r\n\r\nmain 1\n")

        def is_closed(connection):
            assert health(busy)[0] == 200
            with contextlib.suppress(TimeoutError):
                return connection.recv(1) == b""

        wait_until(lambda: is_closed(silent) and is_closed(stalled), "the server to hang up")
        assert health(busy)[0] == 200
    assert capped.stacks() == {}


def test_sums_are_kept_for_30_days(capped):
    capped.start("--retention", "40d", "--detail-retention", "40d")
    for days in (29, 31):
        capped.ingest("a", {f"days_{days}": 1}, hours_ago(24 * days))
    capped.stop()
    capped.start().wait_for_upkeep(1)
    assert capped.stacks() == {"days_29": 1}


def pad_database(path, size):
    """With a hole, whose pages count as used. Auto-vacuum would ask what they are."""
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA auto_vacuum = NONE; VACUUM")
        (page_size,) = database.execute("PRAGMA page_size").fetchone()
    os.truncate(path, size)
    with path.open("r+b") as file:
        file.seek(SQLITE_PAGE_COUNT_OFFSET)
        file.write((size // page_size).to_bytes(4, "big"))


@pytest.mark.parametrize(("mib", "kept"), [(50 * 1024 - 1, {"old": 1}), (50 * 1024 + 1, {})])
def test_sqlite_drops_the_oldest_past_50_gib(sonde, capped, mib, kept):
    capped.start().ingest("a", {"old": 1}, hours_ago(4 * 24))
    capped.stop()
    pad_database(sonde.folder / "sonde-data" / "sonde.db", mib * MIB)
    capped.start().wait_for_upkeep(1)
    capped.ingest("a", {"new": 1})
    assert capped.stacks() == {"new": 1, **kept}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--retention", "59m"], "1h or more"),
        (["--detail-retention", "59m"], "1h or more"),
        (["--max-connections", 30_001], "30000"),
        (["--max-body", 0], "cannot be 0"),
    ],
)
def test_a_servers_options_are_limited(sonde, flags, words):
    assert words in sonde.capped().run("server", "--listen", ":0", *flags, status=2).stderr


def label_flags(count):
    return [word for number in range(count) for word in ("--label", f"own{number}=v")]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (label_flags(16), "more than 16 labels"),  # and `host`
        (["--label", f"{'k' * 129}=v"], "longer than 128 bytes"),
        (["--label", f"k={'v' * 1025}"], "longer than 1024 bytes"),
        (["--interval", "99ms"], "100ms to 10m"),
        (["--interval", "601s"], "100ms to 10m"),
        (["-F", 10_001], "10000"),
    ],
)
def test_an_agents_options_are_limited(sonde, flags, words):
    target = ("--server", Server(sonde).url, "-p", sonde.spawn("sleep", "1000").pid)
    assert words in sonde.capped().run("agent", *target, *flags, status=2).stderr


# Runs each line of its input, and answers it.
LABELLER = """
import ctypes, os, signal, sys, time
from subprocess import check_output
library = ctypes.CDLL(sys.argv[1])

def work(**labels):
    while not library.sonde_is_attached():
        time.sleep(0.01)
    for key, value in labels.items():
        library.sonde_set_label(key.encode(), str(value).encode())
    end = time.thread_time() + 0.001
    while time.thread_time() < end:
        sum(range(1000))

print(flush=True)
for line in sys.stdin:
    signal.alarm(240)
    exec(line)
    print(flush=True)
"""


class Labeller:
    """A program that does as it is told, and a capped agent that samples it."""

    def __init__(self, sonde, stage, server, *flags):
        scope = Path("/proc/sys/kernel/yama/ptrace_scope")
        need(IS_ROOT or not scope.exists() or int(scope.read_text()) == 0, "Yama forbids attaching")
        command = (sys.executable, "-c", LABELLER, stage / "libsonde.so")
        self._process = sonde.spawn(*command, stdin=subprocess.PIPE, stderr=None)
        self._process.stdout.readline()
        flags = (*engine_flags("perf"), "-F", 2000, "--spool", "spool", *flags)
        capped = sonde.capped(256, memory="data")
        self.agent = start_agent(capped, server.url, "-p", self._process.pid, *flags)

    def run(self, line):
        print(line, file=self._process.stdin, flush=True)
        assert self._process.stdout.readline()


def test_an_agent_fills_a_series_with_thread_labels_after_its_own_16(sonde, stage, capped):
    labeller = Labeller(sonde, stage, capped.start(), "--interval", "100ms", *label_flags(15))

    def is_labelled():
        labeller.run("for _ in range(50): work(**{f'thread{n}': 1 for n in range(32)})")
        return any(label.startswith("thread") for label in capped.api("labels")["labels"])

    wait_until(is_labelled, "thread labels")
    labeller.agent.stop()
    own = {"host", *(f"own{number}" for number in range(15))}
    assert own <= set(capped.api("labels")["labels"])
    assert capped.metric("upload_failures_total") == 0, capped.log


@pytest.mark.slow
def test_an_agent_drops_thread_labels_and_then_workloads(sonde, stage, program, capped):
    service = program("fleet_service.c")
    for number in range(1200):
        os.link(service, sonde.folder / f"service{number}")
    labeller = Labeller(sonde, stage, capped.start(), "--interval", "10m")
    labeller.run("for n in range(3500): work(request=n)")
    labeller.run("for n in range(1200): check_output([f'./service{n}', '0.001'], input=b'')")
    labeller.agent.stop()
    requests = capped.values("request", selector='request!=""')
    services = capped.values("service")
    assert len(requests) in (2499, 2500)  # the program may be sampled before its first label
    assert capped.metric("active_series") in (3334, 3335)  # lost samples have a series too
    assert services["[other]"] > 0


@pytest.mark.parametrize(
    ("flags", "limit", "shown"),
    [((), 256 * MIB, "256 MiB"), (("--spool-size", "64K"), 64 * 1024, "64.0 KiB")],
)
def test_the_spool_is_bounded_and_keeps_the_newest(sonde, program, flags, limit, shown):
    (sonde.folder / "spool").mkdir()
    earlier = [sonde.folder / "spool" / f"upload-{number:020}.sonde" for number in range(1, 17)]
    for path in earlier:
        path.touch()
        os.truncate(path, limit // 16)
    away = Server(sonde)
    flags += ("--interval", "100ms", "-F", 999, "--spool", "spool")
    target = sonde.spawn(program("fleet_service.c"))
    agent = start_agent(sonde.capped(256, memory="data"), away.url, "-p", target.pid, *flags)
    agent.wait_for(f"the spool is full at {shown}")
    agent.stop()
    kept = spooled(sonde)
    left = [path for path in earlier if path in kept]
    assert len(left) < min(len(earlier), len(kept)) and left == earlier[len(earlier) - len(left) :]
    assert sum(path.stat().st_size for path in kept) <= limit
    assert f"for the next start: {len(kept)}" in agent.log


@pytest.mark.slow
def test_what_the_disk_does_not_take_is_bounded_in_memory(sonde, stage, capped):
    labeller = Labeller(sonde, stage, capped, "--interval", "100ms")
    (sonde.folder / "spool").rmdir()
    laps = itertools.count()

    def add_100_kb():
        """Of labels that do not compress."""
        noise = "{f'k{n}': os.urandom(125).hex() for n in range(16)}"
        labeller.run(f"for _ in range(50): work(lap={next(laps)}, **{noise})")

    wait_until(lambda: add_100_kb() or "4.00 MiB in memory" in labeller.agent.log, "a full memory")
    full_laps = next(laps)
    for _ in range(full_laps):
        add_100_kb()
    capped.start()
    labeller.agent.stop()
    # The last interval may come after the first of them were sent.
    assert 0 < capped.metric("upload_bytes_total") < 6 * MIB
    assert "0" not in capped.values("lap")
