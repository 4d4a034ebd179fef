"""Downloading debug files, from a server that the test runs on loopback."""

import os
import pty
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.binaries import CHAIN, assert_chain, build_id, count_with, separate_debug_file
from support.users import NOBODY, UNDER_SUDO, give_away, plant_link


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append(self.path)
        if server.is_silent:
            server.closing.wait()
        elif body := server.files.get(self.path):
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
        else:
            self.send_error(404)

    def log_message(self, *_):
        pass


@pytest.fixture
def stripped(program, workdir):
    binary = workdir / "chain"
    shutil.copy(program("binaries/chain.c"), binary)
    return binary, separate_debug_file(binary, workdir / "served" / "file").read_bytes()


@pytest.fixture
def server(stripped, workdir):
    binary, debug_file = stripped
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.wanted = f"/buildid/{build_id(binary)}/debuginfo"
        mock.files = {mock.wanted: debug_file}
        mock.requests, mock.is_silent, mock.closing = [], False, threading.Event()
        mock.env = {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{mock.server_port}",
            "DEBUGINFOD_CACHE_PATH": workdir / "downloads",
            "DEBUGINFOD_TIMEOUT": 120,
        }
        threading.Thread(target=mock.serve_forever, args=[0.02]).start()
        yield mock
        mock.closing.set()
        mock.shutdown()


def test_a_debug_file_is_downloaded_once(sonde, stripped, server):
    for _ in range(2):
        assert_chain(sonde.stacks(sonde.record([stripped[0]], env=server.env)), CHAIN, "leaf")
    assert server.requests.count(server.wanted) == 1


def test_downloads_can_be_skipped_and_made_up_for(sonde, stripped, server):
    profile = sonde.record([stripped[0]], "--no-download", env=server.env)
    assert count_with(sonde.stacks(profile), "leaf") == 0
    assert server.requests == []
    stripped[0].unlink()
    sonde.run("symbolize", profile, "-o", profile, env=server.env)
    assert_chain(sonde.stacks(profile), CHAIN, "leaf")


def test_a_file_of_another_build_from_the_server_is_not_used(sonde, stripped, server, program):
    server.files[server.wanted] = program("binaries/chain.c", "-O1").read_bytes()
    assert count_with(sonde.stacks(sonde.record([stripped[0]], env=server.env)), "leaf") == 0
    assert server.wanted in server.requests


def test_a_silent_server_is_waited_for_once(sonde, stripped, server):
    server.is_silent = True
    command = ["sh", "-c", f"{stripped[0]}; head -c 20000000 /dev/zero | sha256sum"]
    profile = sonde.folder / "profile.sonde"
    environment = {**server.env, "DEBUGINFOD_TIMEOUT": 3}
    result = sonde.run("record", "-o", profile, "--", *command, env=environment)
    assert len(set(server.requests)) <= 1
    assert "--no-download" in result.stderr
    info = sonde.json("info", profile)
    assert any("debuginfod timed out" in warning for warning in info["warnings"])
    assert any(module["path"] == str(stripped[0]) for module in info["modules"])


def test_a_terminal_shows_progress(sonde, stripped, server):
    server.is_silent = True
    ours, theirs = pty.openpty()
    environment = {**server.env, "TERM": "xterm"}
    (sonde.folder / "addresses").write_text("0\n")
    with (sonde.folder / "addresses").open() as addresses:
        sonde.start(
            "symbolize", "--addresses", stripped[0], stdin=addresses, stderr=theirs, env=environment
        )
    os.close(theirs)
    shown = b""
    try:
        while b"debug file of chain" not in shown:
            shown += os.read(ours, 4096)  # fails if Sonde ends first
    finally:
        os.close(ours)
    assert b"debuginfod" in shown


def download(sonde, stripped, server, **settings):
    """Asks for the debug file, with the library's cache where `settings` put it."""
    unset = {"DEBUGINFOD_CACHE_PATH": "", "XDG_CACHE_HOME": ""}
    settings = {**server.env, **unset, **settings}
    sonde.run("symbolize", "--addresses", stripped[0], input="0\n", env=settings)


@pytest.mark.parametrize(
    ("variable", "link"),
    [
        ("HOME", ".cache"),
        ("HOME", ".debuginfod_client_cache"),
        ("XDG_CACHE_HOME", "debuginfod_client"),
        ("DEBUGINFOD_CACHE_PATH", "cache_clean_interval_s"),
    ],
)
@pytest.mark.parametrize("is_theirs", [True, False])
def test_root_follows_no_link_of_another_user(sonde, stripped, server, variable, link, is_theirs):
    place, roots = sonde.folder / "place", sonde.folder / "roots"
    for folder in (place, roots):
        folder.mkdir()
    give_away(place) if is_theirs else place.chmod(0o777)
    plant_link(place / link, roots / "file" if "clean" in link else roots)
    download(sonde, stripped, server, **{variable: place})
    assert list(roots.iterdir()) == []


def test_under_sudo_downloads_into_the_users_home_are_theirs(sonde, stripped, server):
    home = sonde.folder / "home"
    home.mkdir()
    download(sonde, stripped, server, HOME=give_away(home), **UNDER_SUDO)
    assert list(home.rglob("debuginfo"))
    assert {path.stat().st_uid for path in home.rglob("*")} == {NOBODY.pw_uid}
