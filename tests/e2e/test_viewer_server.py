"""`sonde view` and `record --serve`. The page itself is tested in web/tests."""

import http.client
import os
import re
import signal
import socket

import pytest

from support.engines import unprivileged_user
from support.formats import payload_of
from support.runner import TIMEOUT


@pytest.fixture
def stacks(workdir):
    path = workdir / "stacks.folded"
    path.write_text("main;parse 3\nmain;print 1\n")
    return path


def port_of(server):
    """Waits for the line that gives the address."""
    seen = []
    for line in server.stderr:
        if match := re.search(r"serving the profile at http://127\.0\.0\.1:(\d+)/", line):
            return int(match[1])
        seen.append(line)
    raise AssertionError(f"no address was printed: {seen}")


def ask(port, path="/", method="GET", host=None):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT)
    try:
        connection.request(method, path, headers={"Host": host} if host else {})
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


def test_view_serves_the_exported_page_until_interrupted(sonde, stacks):
    server = sonde.start("view", stacks, "--no-browser", user=unprivileged_user())
    exported = sonde.run("export", stacks, "-f", "html", text=False).stdout
    assert ask(port_of(server)) == (200, exported)
    server.send_signal(signal.SIGINT)
    assert server.wait(TIMEOUT) == 0


def test_only_loopback_is_bound_by_default(sonde, stacks):
    port = port_of(sonde.start("view", stacks, "--no-browser", "--serve", ":0"))
    with open("/proc/net/tcp") as table:
        sockets = [line.split() for line in table]
    listening = [row[1] for row in sockets if row[3] == "0A" and row[1].endswith(f":{port:04X}")]
    assert listening == [f"0100007F:{port:04X}"]


def test_nothing_but_the_page_is_served_and_only_to_its_own_name(sonde, stacks):
    port = port_of(sonde.start("view", stacks, "--no-browser"))
    for path in ("/stacks.folded", "/../stacks.folded", "/%2e%2e/", f"/{stacks}"):
        assert ask(port, path)[0] == 404
    assert ask(port, method="DELETE")[0] == 405
    assert ask(port, "/?query", host=f"localhost:{port}")[0] == 200
    for host in ("elsewhere.example", f"localhost.example:{port}"):
        status, body = ask(port, host=host)
        assert status == 403
        assert b"sonde-data" not in body


def test_a_busy_port_is_known_before_the_program_runs(sonde, stacks, workdir):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f":{taken.getsockname()[1]}"
        viewing = sonde.run("view", stacks, "--serve", address, status=2)
        recording = sonde.run("record", "--serve", address, "--", "touch", "ran", status=125)
    assert "choose another port" in viewing.stderr
    assert "choose another port" in recording.stderr
    assert not (workdir / "ran").exists()


@pytest.mark.parametrize("address", ["80:", ":65536", "here", "[::1"])
def test_a_malformed_address_is_refused(sonde, stacks, address):
    assert "[HOST]:PORT" in sonde.run("view", stacks, "--serve", address, status=2).stderr


def test_the_browser_gets_the_address(sonde, stacks, workdir):
    os.mkfifo(workdir / "opened")
    browser = workdir / "browser"
    browser.write_text('#!/bin/sh\necho "$1" >opened\n')
    browser.chmod(0o755)
    port = port_of(sonde.start("view", stacks, env={"BROWSER": browser}))
    assert sonde.execute("cat", "opened").stdout == f"http://127.0.0.1:{port}/\n"


def test_a_base_is_served_with_the_profile(sonde, stacks, workdir):
    (workdir / "base.folded").write_text("main;removed_since 3\n")
    port = port_of(sonde.start("view", stacks, "--base", "base.folded", "--no-browser"))
    assert b"removed_since" in payload_of(ask(port)[1])


def test_record_serves_and_then_exits_as_its_command_did(sonde):
    server = sonde.start("record", "--serve", ":0", "--", "sh", "-c", "exit 7")
    assert b"exit 7" in payload_of(ask(port_of(server))[1])
    server.send_signal(signal.SIGINT)
    assert server.wait(TIMEOUT) == 7
