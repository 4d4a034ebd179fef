"""Who may use a server, and its limits."""

import base64
import gzip
import http.client
import resource
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.fleet import Daemon, Server, hours_ago
from support.needs import need_root, need_tools
from support.truth import wait_until

READ, WRITE = "read-0123456789abcdef", "write-0123456789abcdef"
TOKEN_FLAGS = ("--read-token-file", "read", "--write-token-file", "write")
READ_ROUTES = [f"/api/v1/{r}" for r in ("profile", "services", "labels", "values", "timeline")]


@pytest.fixture(autouse=True)
def token_files(sonde):
    (sonde.folder / "read").write_text(f"\ufeff{READ}\r\n# the next one\r\nother-0123456789abcdef")
    (sonde.folder / "write").write_text(f"{WRITE}\n")


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_tokens_for_reading_and_writing_are_apart(sonde):
    server = Server(sonde, *TOKEN_FLAGS).start()
    for token in ("", READ, WRITE[:-1], f"{WRITE}0"):
        for route in ("/ingest", "/api/v1/profiles"):
            assert server.request(route, b"main 1", bearer(token), name="a").status == 401
    basic = {"Authorization": f"Basic {base64.b64encode(f'user:{WRITE}'.encode()).decode()}"}
    for headers in (bearer(WRITE), basic):
        assert server.request("/ingest", b"main 1", headers, name="a").status == 200
    for route in (*READ_ROUTES, "/metrics"):
        asks = ({}, bearer(WRITE), bearer(READ), bearer("other-0123456789abcdef"))
        statuses = [server.request(route, None, ask, label="service").status for ask in asks]
        assert statuses == [401, 401, 200, 200], route
    assert [server.request(route).status for route in ("/", "/healthz")] == [200, 200]
    assert "--token-file" in server.query(status=2).stderr
    assert server.query("--token-file", "read", "-f", "folded").stdout == "main 2\n"


def test_any_address_but_loopback_needs_both_tokens_or_a_flag(sonde):
    need_root("a network of the test's own")
    launcher = ("unshare", "--net")  # in which nobody else can reach it
    for flags in ((), TOKEN_FLAGS[:2], TOKEN_FLAGS[2:]):
        command = (*launcher, sonde.path, "server", "--listen", "0.0.0.0:0", *flags)
        assert "without a token" in sonde.execute(*command, status=2).stderr
    assert not (sonde.folder / "sonde-data").exists()
    for flags, address in (
        (("--listen", "0.0.0.0:0", *TOKEN_FLAGS), "unencrypted"),
        (("--listen", "0.0.0.0:0", "--no-auth"), "unencrypted"),
        ((), "http://127.0.0.1:4040"),
    ):
        server = Daemon(sonde, "server", *flags, launcher=launcher).start()
        server.wait_for(address)
        server.stop()


def test_weak_or_shared_tokens_are_refused(sonde):
    (sonde.folder / "short").write_text("secret\n")
    (sonde.folder / "empty").write_text("\n")
    for read, words in (
        ("short", "shorter than 16"),
        ("empty", "no token"),
        ("write", "one token"),
    ):
        flags = ("--listen", ":0", "--read-token-file", read, "--write-token-file", "write")
        assert words in sonde.run("server", *flags, status=2).stderr


def test_web_pages_can_neither_read_nor_write_on_loopback(sonde):
    server = Server(sonde).start()
    assert server.request("/api/v1/services", None, {"Host": "rebound.example"}).status == 403
    assert server.request("/ingest", b"a 1", {"Origin": "null"}, name="a").status == 403
    reply = server.request("/api/v1/profile", selector='{a="<script>"}')
    assert reply.headers["Content-Type"].startswith("text/plain")
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
    assert "Access-Control-Allow-Origin" not in reply.headers


def test_labels_cannot_steer_a_terminal(sonde):
    server = Server(sonde).start()
    server.ingest(b"\x1b[2J\xff{k=\x1b[2J}", {"main": 1})
    for flags in (["--services"], ["--services", "--json"], ["--by", "label:k"]):
        text = server.query(*flags).stdout
        assert "[2J" in text and "\x1b" not in text


def test_tls_is_verified(sonde, program):
    need_tools("openssl")
    for name in ("ours", "other"):
        sonde.execute(
            *("openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048"),
            *("-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"),
            *("-keyout", f"{name}.key", "-out", f"{name}.pem"),
        )
    mismatched = ("--listen", ":0", "--tls-cert", "ours.pem", "--tls-key", "other.key")
    assert "cannot start TLS" in sonde.run("server", *mismatched, status=2).stderr
    server = Server(sonde, "--tls-cert", "ours.pem", "--tls-key", "ours.key", *TOKEN_FLAGS).start()
    url = f"https://127.0.0.1:{server.port}"
    reading = ("query", "--token-file", "read", "--json", "--services", "--server")
    for wrong in (
        (url,),
        (url, "--ca-file", "other.pem"),
        (url.replace("127.0.0.1", "localhost"), "--ca-file", "ours.pem"),
    ):
        assert "certificate" in sonde.run(*reading, *wrong, status=2).stderr

    target = sonde.spawn(program("fleet_service.c"))
    agent = Daemon(sonde, "agent", "--server", url, "-p", target.pid, "--interval", "200ms")
    flags = ("--spool", "spool", "--label", "service=safe", "--token-file", "write")
    agent.start(*flags).wait_for("certificate.*--ca-file")
    agent.stop()
    agent.start(*flags, "--ca-file", "ours.pem").wait_for("sampling")
    agent.stop()
    assert '"safe"' in sonde.run(*reading, url, "--ca-file", "ours.pem").stdout


@pytest.fixture
def capped(sonde):
    """A server that would die if a refusal took much memory or time."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    server = Server(sonde, preexec_fn=cap, env={"MALLOC_ARENA_MAX": 2})
    yield server
    server.stop()


def assert_refused(reply, status, words):
    assert (reply.status, words in reply.text) == (status, True), reply.text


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


def test_new_series_are_refused_past_the_limit_and_known_ones_go_on(capped):
    capped.start("--max-series", 3)
    statuses = [capped.ingest(f"s{n}", {"main": 1}, status=None).status for n in range(8)]
    assert statuses[:3] == [200] * 3
    assert statuses.count(429) >= 2  # five, unless a new hour began meanwhile
    assert "limit of 3 series" in capped.log
    capped.ingest("s0", {"main": 1})
    assert capped.stacks() == {"main": statuses.count(200) + 1}


def test_queries_are_limited(capped):
    def ask(route="profile", **parameters):
        return capped.request(f"/api/v1/{route}", **parameters)

    capped.start().ingest(f"{'a' * 60}!", {"main": 1})
    assert_refused(ask(selector="a" * 40001), 422, "longer than 40000 bytes")
    assert_refused(ask(selector="a=b," * 65), 422, "more than 64 conditions")
    assert_refused(ask(selector='service=~"(a|aa)+\\d?"'), 422, "takes too long to match")
    assert_refused(ask("timeline", from_="1d", step=1), 422, "more than 10000 points")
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


def test_connections_past_the_limit_are_told_so(capped):
    capped.start("--max-connections", 4)

    def is_refused():
        idle = [socket.create_connection(("127.0.0.1", capped.port)) for _ in range(4)]
        reply = capped.request("/healthz")
        for connection in idle:
            connection.close()
        return (reply.status, "limit of connections" in reply.text) == (503, True)

    def is_served():
        try:
            return capped.request("/healthz").status == 200
        except (OSError, http.client.HTTPException):
            return False

    wait_until(is_refused, "a refusal")
    wait_until(is_served, "the connections to close")
