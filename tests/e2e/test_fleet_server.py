"""The server on SQLite, and `sonde query`."""

import functools
import gzip
import http.server
import json
import random
import re
import shutil
import socket
import sqlite3
import subprocess
import threading
from contextlib import closing

import pytest

from support.engines import unprivileged_user
from support.fleet import HOUR, PERIOD_NS, Server, capped_server, hours_ago, install_peers
from support.needs import need, need_tools
from support.small_disk import SmallDisk
from support.truth import wait_until
from support.uploaders import Uploaders


@pytest.fixture
def server(sonde):
    return Server(sonde).start()


@pytest.fixture
def releases(server):
    server.ingest("shop{host=a,version=1}", {"main;parse": 100, "main;render": 900}, hours_ago(5))
    server.ingest("shop{host=a,version=2}", {"main;parse": 600, "main;render": 400})
    server.ingest("shop{host=b,version=2}", {"main;parse": 200})
    server.ingest("db{host=b}", {"main;scan": 50})
    return server


def test_it_starts_with_no_configuration_and_no_privilege(sonde):
    server = Server(sonde, user=unprivileged_user()).start()
    assert server.request("/healthz").text == "ok\n"
    server.ingest("shop", {"main": 3})
    server.stop()
    assert (sonde.folder / "sonde-data").stat().st_mode & 0o777 == 0o700
    assert server.start().stacks() == {"main": 3}


@pytest.mark.sanitize
def test_query_prints_a_report_of_the_last_hour(releases):
    report = json.loads(releases.query("shop", "--json").stdout)
    assert (report["samples"], report["total"]) == (1200, 1200 * PERIOD_NS)
    assert re.search(r"66\.7%.*parse", releases.query('{service="shop"}').stdout)
    rows = json.loads(releases.query("--by", "label:host", "--json").stdout)["rows"]
    assert {row["name"]: row["total"] // PERIOD_NS for row in rows} == {"a": 1000, "b": 250}
    assert releases.query("shop", "--label", "host=b", "-f", "folded").stdout == "main;parse 200\n"
    releases.stop()


def test_query_lists_services_labels_and_values(releases):
    rows = [line.split()[-2:] for line in releases.query("--services").stdout.splitlines()]
    assert rows == [["samples", "service"], ["1,200", "shop"], ["50", "db"]]
    labels = json.loads(releases.query("db", "--labels", "--json").stdout)
    assert (labels["labels"], labels["metrics"]) == (["host", "service"], ["cpu"])
    versions = json.loads(releases.query("--values", "version", "--since", "1d", "--json").stdout)
    assert [row["value"] for row in versions["values"]] == ["2", "1"]


def test_a_list_takes_the_display_options(releases):
    assert "\x1b[" not in releases.query("--labels").stdout
    assert "\x1b[" in releases.query("--labels", "--color", "always").stdout


def test_a_list_names_the_options_that_it_does_not_use(releases):
    assert releases.query("--services", "--metric", "cpu").stderr == ""
    listed = releases.query("--services", "--focus", "parse", "--label", "host=b")
    assert re.findall(r"(--\w+) does not apply", listed.stderr) == ["--focus", "--label"]
    shaped = releases.query("--services", "--json", "-n", 1, "--sort", "total")
    assert re.findall(r"(--\w+) does not apply", shaped.stderr) == ["--sort", "--rows"]
    advised = releases.query("--by", "label:service", "--focus", "parse", "--json")
    rows = json.loads(advised.stdout)["rows"]
    assert {row["name"]: row["total"] // PERIOD_NS for row in rows} == {"shop": 800}


def test_a_saved_result_works_with_the_other_commands(sonde, releases):
    releases.query("shop", "--since", "8h", "--until", "2h", "-o", "old.sonde")
    releases.query("shop", "--keep", "host", "-o", "new.sonde")
    assert sonde.stacks("old.sonde") == {("main", "parse"): 100, ("main", "render"): 900}
    assert sonde.stacks("new.sonde", "--label", "host=b") == {("main", "parse"): 200}
    assert "parse" in sonde.run("diff", "old.sonde", "new.sonde", "--fail-over", 5, status=1).stdout
    releases.query("shop", "-o", "new.pb.gz")
    (sonde.folder / "api.pb.gz").write_bytes(
        releases.request("/api/v1/profile", selector="shop", format="pprof").body
    )
    assert sonde.stacks("new.pb.gz") == sonde.stacks("api.pb.gz") == sonde.stacks("new.sonde")


def test_dates_are_in_the_zone_of_whoever_asks(sonde):
    server = Server(sonde, "--retention", "36500d", "--detail-retention", "36500d").start()
    server.ingest("shop", {"main": 1}, 1740839400)  # 2025-03-01T14:30:00Z
    for since, zone in (("2025-03-01 15:30", "XXX-1"), ("2025-03-01T16:30:00+02:00", "XXX+5")):
        result = server.query(
            "--since", since, "--until", 1740839401, "--services", "--json", env={"TZ": zone}
        )
        assert json.loads(result.stdout)["from"] == 1740839400


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["{service=}"], "expected a value at character 10"),
        (['{host=~"("}'], "the pattern for 'host'"),
        (["nothing"], "no samples match nothing"),
        (["--since", "yesterday"], "'yesterday' is not a time"),
        (["--since", "1h", "--until", "2h"], "is empty"),
        (["--by", "thread"], "keeps no threads"),
        (["--process", "1"], "keeps no threads or processes"),
        (["--time", "1s..2s"], "--since and --until"),
    ],
)
def test_a_bad_query_names_its_fault_and_writes_nothing(sonde, server, args, words):
    assert words in server.query(*args, "-o", "out.sonde", status=2).stderr
    assert not (sonde.folder / "out.sonde").exists()


def test_metrics_count_what_happened(releases):
    releases.stacks()
    releases.request("/ingest", b"main 1", name="")
    text = releases.request("/metrics").text
    assert all(re.fullmatch(r"# (HELP|TYPE) \w+ .+|\w+ [\d.e+-]+", x) for x in text.splitlines())
    names = ("uploads_total", "upload_failures_total", "samples_total", "queries_total")
    assert [releases.metric(name) for name in names] == [4, 1, 2250, 1]
    assert releases.metric("active_series") in range(1, 5)  # a new hour may have begun


@pytest.mark.sanitize
def test_ingest_takes_what_pyroscope_sdks_send(sonde, server):
    server.ingest("py.app.cpu{ env = a b ,__session_id__=9}", {"x;y": 5}, sampleRate=250)
    assert server.api("values", label="env")["values"] == [
        {"value": "a b", "total": 20_000_000, "samples": 5}
    ]
    assert server.api("labels", selector="py.app")["labels"] == ["env", "service"]
    server.ingest("idle", {})

    (sonde.folder / "in.folded").write_text("main;work 70\nmain 3\n")
    pprof = sonde.run("export", "in.folded", "--unit", "ms", "-f", "pprof", text=False).stdout
    form = b'--Edge\r\nContent-Disposition: form-data; name="profile"; filename="p"\r\n'
    form += b"\r\n%s\r\n--Edge--\r\n"
    multipart = {"Content-Type": "multipart/form-data; boundary=Edge"}
    for name, body, headers in (("raw", pprof, {}), ("form", form % pprof, multipart)):
        reply = server.request("/ingest", body, headers, name=name, from_=hours_ago(1) * 10**9)
        assert reply.status == 200, reply.text
        assert server.stacks(name, metric="cpu") == {"main;work": 70_000_000, "main": 3_000_000}
    packed = {"Content-Encoding": "gzip"}
    server.request("/ingest", gzip.compress(b"a;b 2\r\n"), packed, name="packed")
    assert server.stacks("packed") == {"a;b": 2}
    assert "not 'jfr'" in server.ingest("java", {"a": 1}, format="jfr", status=400).text
    server.stop()


def test_an_upload_with_a_bad_line_is_refused_whole(server):
    reply = server.request("/ingest", b"main;a 1\nmain;b\n", name="shop")
    assert (reply.status, server.stacks()) == (400, {})


@pytest.mark.slow
def test_pyroscopes_node_sdk_sends_to_it(sonde):
    need_tools("node")
    version = sonde.execute("node", "--version").stdout
    need(int(version[1:].split(".")[0]) >= 20, "Pyroscope's SDK needs Node.js 20")
    token = "write-0123456789abcdef"
    (sonde.folder / "write").write_text(token)
    server = Server(sonde, "--write-token-file", "write").start()
    script = install_peers() / "pyroscope-app.cjs"
    sonde.spawn("node", script, server.url, token, stdin=subprocess.PIPE)

    def has_samples(selector, metric):
        if metric not in server.api("labels", selector=selector)["metrics"]:
            return False
        return any("crunchNumbers" in stack for stack in server.stacks(selector, metric=metric))

    wait_until(lambda: has_samples('checkout.api{region=north, route="/pay"}', "wall"), "time")
    wait_until(lambda: has_samples("checkout.api", "inuse_space"), "the heap")
    assert server.metric("upload_failures_total") == 0, server.log


@pytest.fixture(scope="module")
def stripped(module_sonde, program):
    """A recording of a stripped program, the program with its names, and its build ID."""
    need_tools("strip")
    build_id = "5eed" * 10
    whole = program("fleet_service.c", f"-Wl,--build-id=0x{build_id}")
    module_sonde.execute("strip", "-o", "service", whole)
    return module_sonde.record(["./service", "0.3"]).read_bytes(), whole, build_id


def has_inlined_names(server):
    return any("main;handle_request;parse_header" in stack for stack in server.stacks())


def test_a_debug_file_that_comes_late_names_older_samples(sonde, stripped):
    recording, whole, _ = stripped
    (sonde.folder / "debug" / "v1").mkdir(parents=True)
    server = Server(sonde, "--debug-dir", "debug").start()
    assert server.request("/api/v1/profiles", recording, labels="shop").status == 200
    before = server.stacks()
    assert any("service+0x" in stack for stack in before)
    assert not has_inlined_names(server)
    assert "the server's --debug-dir" in " ".join(server.query().stdout.split())

    sonde.execute("objcopy", "--only-keep-debug", whole, "debug/v1/any-name")
    assert has_inlined_names(server)
    assert server.stacks().total() == before.total()
    server.query("-o", "named.sonde")
    exported = sonde.run("export", "named.sonde", "-f", "llvm-sample").stdout
    assert re.search(r"^handle_request:\d+:\d+\n(.*\n)* +\d+: parse_header:\d+", exported, re.M)


def test_debug_files_come_from_debuginfod(sonde, stripped):
    recording, whole, build_id = stripped
    (sonde.folder / "site" / "buildid" / build_id).mkdir(parents=True)
    shutil.copy(whole, sonde.folder / "site" / "buildid" / build_id / "debuginfo")
    handler = functools.partial(
        http.server.SimpleHTTPRequestHandler, directory=sonde.folder / "site"
    )
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        settings = {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{site.server_port}",
            "DEBUGINFOD_CACHE_PATH": sonde.folder / "downloads",
            "DEBUGINFOD_TIMEOUT": 120,
        }
        server = Server(sonde, env=settings).start()
        server.request("/api/v1/profiles", recording, labels="shop")
        assert has_inlined_names(server)
        site.shutdown()


def test_a_slow_debug_file_does_not_hold_a_query_past_its_timeout(sonde, stripped):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings = {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{silent.getsockname()[1]}",
            "DEBUGINFOD_CACHE_PATH": sonde.folder / "downloads",
            "DEBUGINFOD_TIMEOUT": 3600,
        }
        server = Server(sonde, "--query-timeout", "500ms", env=settings).start()
        server.request("/api/v1/profiles", stripped[0], labels="shop")

        def answer():
            reply = server.request("/api/v1/profile", from_="1d")
            return reply.status != 422 and reply.body  # a busy machine may not even sum in time

        for name in ("began.sonde", "waited.sonde"):
            (sonde.folder / name).write_bytes(wait_until(answer, "an answer"))
            assert "still reading debug files" in sonde.run("info", name, "--json").stdout
            assert sum(sonde.stacks(name).values()) > 0


def test_a_path_in_an_upload_is_never_opened(sonde, stripped):
    shutil.copy(stripped[1], sonde.folder / "whole")
    sonde.execute("strip", "-o", "service", "whole")
    recording = sonde.record(["./service", "0.2"])
    (sonde.folder / "whole").rename(sonde.folder / "service")  # names now lie at the stated path
    server = Server(sonde).start()
    assert server.request("/api/v1/profiles", recording.read_bytes(), labels="shop").status == 200
    assert not any("handle_request" in stack for stack in server.stacks())


def test_a_full_disk_refuses_uploads_and_loses_none(sonde):
    disk = SmallDisk(sonde, "64m")
    server = capped_server(sonde, "--data", disk.path / "data", launcher=disk.launcher).start()
    with Uploaders([server]) as load:
        load.wait_for_more(20)
        disk.fill()
        wait_until(lambda: load.failures[507], "a refusal")
        durable = load.acknowledged.copy()
        assert server.stacks() >= durable
        assert "No space left on device" in server.wait_for("/ingest: .*")[0]
        server.kill()
        disk.fill()
        assert server.start().stacks() >= durable
        disk.free()
        load.wait_for_more(20)
    assert server.stacks() == load.acknowledged


@pytest.mark.parametrize(
    ("end", "limit"), [(Server.stop, ("--retention", "2d")), (Server.kill, ("--max-size", "1"))]
)
def test_it_expires_samples_on_a_disk_that_is_already_full(sonde, end, limit):
    disk = SmallDisk(sonde, "64m")
    server = capped_server(sonde, "--data", disk.path / "data", launcher=disk.launcher).start()
    chance = random.Random(1)
    for second in range(12):  # much more to delete than fits in SQLite's log at once
        stacks = {f"main;{chance.randbytes(500).hex()}": 1 for _ in range(1000)}
        server.ingest("old", stacks, hours_ago(4 * 24) + second)
    server.ingest("new", {"main": 1})
    end(server)
    disk.fill()
    server.start(*limit).wait_for_upkeep(1)
    server.ingest("new", stacks)
    assert server.stacks() == {"main": 1, **stacks}


def test_stacks_are_stored_once(sonde, server):
    stacks = {";".join(f"level_{n}_of_stack_{s}" for n in range(30)): 1 for s in range(100)}

    def size_after(hosts):
        for host in hosts:
            server.ingest(f"shop{{host=h{host}}}", stacks, hours_ago(2) + host)
        with closing(sqlite3.connect(sonde.folder / "sonde-data" / "sonde.db")) as database:
            return database.execute("PRAGMA page_count").fetchone()[0]

    once = size_after([0])
    assert size_after(range(1, 40)) < 1.5 * once


def test_a_database_of_version_1_opens(sonde, repository):
    (sonde.folder / "old").mkdir()
    packed = (repository / "tests/data/server-v1.db.gz").read_bytes()
    (sonde.folder / "old" / "sonde.db").write_bytes(gzip.decompress(packed))
    forever = ("--retention", "36500d", "--detail-retention", "36500d")
    server = Server(sonde, "--data", "old", *forever).start()
    start = 1740837600  # 2025-03-01T14:00:00Z
    hour = {"from_": start, "to": start + HOUR}

    def check():
        assert server.stacks("shop", **hour) == {"main;parse": 11, "main;render": 22}
        assert server.stacks("shop", from_=start, to=start + 60) == {
            "main;parse": 1,
            "main;render": 2,
        }
        assert server.values("host", selector="shop", **hour) == {"web1": 3, "web2": 30}
        assert server.stacks("cache", metric="inuse_space", **hour) == {"main;grow": 4096}
        assert any("main;handle_request;parse_header" in s for s in server.stacks("native", **hour))

    check()
    server.ingest("shop{host=web1}", {"main;parse": 1, "main;render": 2}, start + 10)  # a repeat
    check()


@pytest.mark.parametrize(
    ("change", "words"),
    [("user_version = 99", "schema has version 99"), ("application_id = 7", "not a database of")],
)
def test_a_database_that_it_does_not_know_is_left_alone(sonde, server, change, words):
    assert "another server" in sonde.run("server", "--listen", ":0", status=2).stderr
    server.stop()
    path = sonde.folder / "sonde-data" / "sonde.db"
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA {change}")
    before = path.read_bytes()
    assert words in sonde.run("server", "--listen", ":0", status=2).stderr
    assert path.read_bytes() == before
