"""The agent. One that samples everything runs in a PID namespace, and sees only the test's own."""

import http.client
import http.server
import json
import os
import re
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from support.engines import engine_flags, unprivileged_user, with_engines
from support.fleet import Server, spooled, start_agent
from support.needs import need, need_root
from support.runner import TIMEOUT
from support.small_disk import SmallDisk
from support.truth import assert_share, wait_until

FAST = ("--interval", "100ms", "-F", "999", "--spool", "spool")


@pytest.fixture
def server(sonde):
    return Server(sonde).start()


@pytest.fixture
def service(program):
    return program("fleet_service.c")


@pytest.fixture
def wire(server):
    """A proxy that keeps every distinct upload, and withholds the first answer to every third."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if len(body) < int(self.headers["Content-Length"]):
                return
            is_new = body not in proxy.uploads
            proxy.uploads.add(body)
            try:
                status = server.request(self.path, body).status
            except (OSError, http.client.HTTPException):
                status = 502
            if not (proxy.lossy and is_new and len(proxy.uploads) % 3 == 0):
                self.send_response(status)
                self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.uploads, proxy.lossy = set(), False
        proxy.url = f"http://127.0.0.1:{proxy.server_port}"
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        yield proxy
        proxy.shutdown()


def totals(report):
    return report["samples"], report["total"]


def wait_for_uploads(server, count):
    goal = server.metric("uploads_total") + count
    wait_until(lambda: server.metric("uploads_total") >= goal, "uploads")


def own_namespace(sonde):
    """A launcher into a new PID namespace. All that is in it ends with the test."""
    need_root("a PID namespace")
    flags = ("--pid", "--fork", "--kill-child", "--mount-proc")
    holder = sonde.spawn("unshare", *flags, "sh", "-c", "echo; cat", stdin=subprocess.PIPE)
    holder.stdout.readline()
    return ("nsenter", "--pid", "--mount", f"--wd={sonde.folder}", "--target", child_of(holder))


def child_of(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    return int(wait_until(children.read_text, "a child").split()[0])


@with_engines("bpf", "perf")
def test_it_sends_a_true_profile_with_labels_and_ends_with_its_target(
    sonde, server, service, engine
):
    user = unprivileged_user() if engine == "perf" else None
    target = sonde.spawn(service, 1.5, stdin=subprocess.PIPE, user=user)
    flags = (*engine_flags(engine), *FAST, "-p", target.pid, "--label", 'team=a "b"\\')
    agent = start_agent(sonde, server.url, *flags, user=user)
    true_share = float(target.communicate("\n")[0])
    assert agent.process.wait(TIMEOUT) == 0, agent.log

    report = json.loads(server.query(f'{{executable="{service}"}}', "--json").stdout)
    rows = {row["name"]: row for row in report["rows"]}
    assert report["samples"] > 500
    assert_share(rows["handle_request"]["share"], true_share, report["samples"])
    assert "parse_header" not in rows  # the host's debug information is never read
    assert list(server.values("host")) == [socket.gethostname()]
    assert list(server.values("team")) == ['a "b"\\']
    assert spooled(sonde) == []


def test_sigterm_sends_the_unfinished_interval(sonde, server, service):
    target = sonde.spawn(service, 0.3, stdin=subprocess.PIPE)
    idle = sonde.spawn("sleep", "1000")
    flags = ("-p", f"{target.pid},{idle.pid}", "--interval", "10m", "--wall", "--spool", "spool")
    agent = start_agent(sonde, server.url, *flags)
    target.communicate("\n")
    assert server.stacks() == {}
    agent.stop()
    assert any("handle_request" in stack for stack in server.stacks(metric="cpu"))
    assert server.stacks('{executable=~".*/sleep"}', metric="off-cpu").total() > 0


@with_engines("bpf", "perf")
def test_a_wait_keeps_its_stack_from_one_interval_to_the_next(sonde, server, service, engine):
    target = sonde.spawn(service, 1, stdin=subprocess.PIPE)
    call = Path(f"/proc/{target.pid}/syscall")
    wait_until(lambda: call.read_text().startswith("0 0x0 "), "it to wait for its input")
    agent = start_agent(sonde, server.url, *engine_flags(engine), *FAST, "--wall", "-p", target.pid)
    wait_for_uploads(server, 2)
    agent.stop()
    waits = server.stacks(metric="off-cpu")
    assert waits and all(";main;" in stack for stack in waits), waits


def test_totals_equal_what_was_sent_through_lost_answers_kills_and_restarts(
    sonde, server, service, wire
):
    wire.lossy = True
    agent = start_agent(sonde, wire.url, *FAST, "-p", sonde.spawn(service).pid)
    wait_for_uploads(server, 6)
    server.kill()
    wait_until(lambda: len(spooled(sonde)) >= 4, "the spool to grow")
    agent.kill()
    left = {path.read_bytes() for path in spooled(sonde)}
    server.start()
    agent.start()
    wait_until(lambda: left <= wire.uploads, "the spool to be sent")
    wire.lossy = False
    wait_for_uploads(server, 3)
    agent.stop()
    while spooled(sonde):
        agent.start().wait_for("sampling with")
        agent.stop()

    paths = [sonde.folder / f"sent-{number}" for number in range(len(wire.uploads))]
    for path, body in zip(paths, wire.uploads, strict=True):
        path.write_bytes(body)
    assert totals(json.loads(server.query("--json").stdout)) == totals(sonde.json("report", *paths))


def test_an_upload_holds_no_source_and_no_command_line(sonde, server, service, wire):
    target = sonde.spawn(service, "1000", "hunter2")
    agent = start_agent(sonde, wire.url, *FAST, "-p", target.pid)
    wait_for_uploads(server, 2)
    agent.stop()
    frames = b"".join(body[8:] for body in wire.uploads)
    content = sonde.execute("zstd", "-d", input=frames, text=False).stdout
    assert b"handle_request" in content
    assert not re.search(rb"hunter2|fleet_service\.c|spin\(", content)


def test_a_damaged_file_in_the_spool_holds_up_no_other(sonde, server, service):
    (sonde.folder / "spool").mkdir()
    (sonde.folder / "spool" / f"upload-{1:020}.sonde").write_bytes(b"SONDE\0\1\0cut")
    (sonde.folder / "spool" / "notes.sonde").write_text("not the agent's")
    agent = start_agent(sonde, server.url, *FAST, "-p", sonde.spawn(service).pid)
    agent.wait_for("cut short.*dropped")
    wait_for_uploads(server, 1)
    agent.stop()
    assert [path.name for path in spooled(sonde)] == ["notes.sonde"]


def test_with_a_full_disk_profiles_wait_in_memory(sonde, service):
    disk = SmallDisk(sonde, "1m")
    disk.fill()
    server = Server(sonde)
    flags = (*FAST, "--spool", disk.path / "spool", "-p", sonde.spawn(service).pid)
    agent = start_agent(sonde.capped(memory="data"), server.url, *flags, launcher=disk.launcher)
    agent.wait_for("wait in memory.*No space left")
    agent.wait_for("cannot reach")
    server.start()
    agent.wait_for("takes profiles again")
    agent.stop()
    assert server.stacks().total() > 0


def test_thread_labels_become_labels(sonde, server, stage, program, repository):
    include = f"-I{repository}/src/runtime/include"
    labelled = program(
        "runtime/labelled.c", include, f"-L{stage}", "-lsonde", f"-Wl,-rpath,{stage}"
    )
    target = sonde.spawn(labelled, "serve", stdin=subprocess.PIPE)
    target.stdout.readline()
    agent = start_agent(sonde, server.url, *FAST, "-p", target.pid)
    target.stdin.write("\n" * 1000)
    target.stdin.flush()
    wait_until(lambda: {"search", "upload"} <= set(server.values("request")), "labels")
    agent.stop()
    assert not any("upload" in stack for stack in server.stacks('{request="search"}'))


def test_the_whole_host_is_split_by_workload_and_chosen_by_name(sonde, server, program):
    inside = own_namespace(sonde)
    programs = [program("fleet_service.c", name=name) for name in ("shop", "mailer")]
    start_agent(sonde, server.url, *FAST, "--label", "agent=all", launcher=inside)
    flags = ("--label", "agent=one", "--name", "sh?p", "--spool", "other")
    start_agent(sonde, server.url, *FAST, *flags, launcher=inside)
    for path in programs:
        sonde.spawn(*inside, path)

    def seen(agent):
        return set(server.values("executable", selector=f"agent={agent}"))

    wait_until(lambda: set(map(str, programs)) <= seen("all") and seen("one"), "both programs")
    assert seen("one") == {str(programs[0])}


def test_thread_labels_reach_an_agent_that_samples_everything(
    sonde, server, program, stage, repository
):
    flags = (f"-I{repository}/src/runtime/include", f"-L{stage}", "-lsonde", f"-Wl,-rpath,{stage}")
    labelled = program("runtime/labelled.c", *flags)
    inside = own_namespace(sonde)
    start_agent(sonde, server.url, *FAST, launcher=inside)
    sonde.execute(*inside, labelled, "serve", input="go\n")
    wait_until(lambda: {"search", "upload"} <= set(server.values("request")), "both labels")
    stacks = server.stacks('{request="search"}')
    assert any(";search" in stack for stack in stacks)
    assert not any(";upload" in stack for stack in stacks)


@pytest.fixture
def cgroups(sonde):
    """Makes cgroups in the v2 hierarchy, under one of the test's own."""
    need_root("making cgroups")
    mount = re.search(r" (\S+) cgroup2 rw", Path("/proc/mounts").read_text())
    need(mount, "no cgroup v2 hierarchy is mounted")
    top = Path(mount[1]) / sonde.folder.name
    top.mkdir()
    yield top
    sonde.end_all()
    for folder, _, _ in os.walk(top, topdown=False):
        members = Path(folder, "cgroup.procs")
        wait_until(lambda members=members: not members.read_text(), "the cgroup to empty")
        wait_until(lambda f=folder: subprocess.run(["rmdir", f]).returncode == 0, "its removal")


def test_cgroups_choose_processes_and_give_them_labels(sonde, server, service, cgroups):
    inside = own_namespace(sonde)
    pod, container = "0b7c1f52-3a77-4d0e-9c11-5e2f6a8b9c0d", "ab12" * 16
    folders = [
        cgroups / "system.slice/shop.service",
        cgroups / f"kubepods-pod{pod.replace('-', '_')}.slice/cri-containerd-{container}.scope",
        cgroups / "system.slice/shop.service2",
    ]
    for folder in folders:
        folder.mkdir(parents=True)
        script = 'echo $$ > "$1/cgroup.procs" && echo && exec "$0"'
        sonde.spawn(*inside, "sh", "-c", script, service, folder).stdout.readline()
    for name, chosen in (("one", folders[:1]), ("two", [folders[0], folders[1].parent])):
        flags = [word for folder in chosen for word in ("--cgroup", folder)]
        flags += ["--label", f"agent={name}", "--spool", name]
        start_agent(sonde, server.url, *FAST, *flags, launcher=inside)

    def services(selector):
        return set(server.values("service", selector=f'{selector},executable="{service}"'))

    wait_until(lambda: len(services("agent=two")) >= 2 and services("agent=one"), "samples")
    assert services("agent=one") == services("agent=two,unit=shop.service") == {"shop"}
    assert services(f"agent=two,pod={pod},container={container}") == {service.name}
    assert services('agent=two,unit="",pod=""') == set()


@pytest.mark.slow
def test_its_memory_stays_flat_while_processes_come_and_go(sonde, server, service):
    inside = own_namespace(sonde)
    agent = start_agent(sonde, server.url, "--interval", "100ms", "--spool", "s", launcher=inside)
    # Each copy is a new file, and each of its runs a new process.
    churn = (
        'n=0; while n=$((n+1)); do cp "$0" p$n; ./p$n 0.001; ./p$n 0.001; rm p$n; echo >>laps; done'
    )
    sonde.spawn(*inside, "sh", "-c", churn, service, stdout=subprocess.DEVNULL)
    laps, status = sonde.folder / "laps", Path(f"/proc/{child_of(agent.process)}/status")

    def least_memory_kib_after(count):
        wait_until(lambda: laps.exists() and laps.stat().st_size >= count, "churn", TIMEOUT)
        sizes = []
        for _ in range(5):
            wait_for_uploads(server, 1)
            sizes.append(int(re.search(r"RssAnon:\s+(\d+)", status.read_text())[1]))
        return min(sizes)

    early, late = least_memory_kib_after(200), least_memory_kib_after(800)
    assert late < min(early + 8 * 1024, 48 * 1024)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--server", "localhost:4040"], "is not a URL"),
        (["--label", "service"], "KEY=VALUE"),
        (["--label", "a b=c"], "not a label key"),
        (["--spool", "/dev/null/spool"], "/dev/null"),
    ],
)
def test_bad_options_are_refused_at_once(sonde, flags, words):
    target = ("--server", Server(sonde).url, "-p", sonde.spawn("sleep", "1000").pid)
    assert words in sonde.run("agent", *target, *flags, status=2).stderr
