"""Who may use a server."""

import base64

import pytest

from support.fleet import Daemon, Server
from support.needs import need_root, need_tools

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


def test_a_password_that_spoils_a_url_is_not_shown(sonde):
    url = Server(sonde).url.replace("//", "//user:open/sesame@")
    for command in (("server", "--listen", ":0", "--clickhouse"), ("query", "--server")):
        said = sonde.run(*command, url, status=2).stderr
        assert "is not a URL" in said and "%2F" in said and "sesame" not in said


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
