"""`sonde stacks`: what it says of each thread, and that it leaves the process as it found it."""

import os
import random
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.needs import need_root, need_tools
from support.sources import marked_line
from support.truth import wait_until

SYS_FUTEX, SYS_PAUSE, SYS_RESTART, SYS_EPOLL_WAIT = "202", "34", "219", "232"


def thread_files(pid, name):
    texts = []
    for task in Path(f"/proc/{pid}/task").iterdir():
        try:
            texts.append((task / name).read_text())
        except OSError:
            continue
    return texts


def states(pid):
    return [text.rsplit(") ", 1)[1][0] for text in thread_files(pid, "stat") if text]


def is_traced(pid):
    return any(re.search(r"TracerPid:\s+[1-9]", text) for text in thread_files(pid, "status"))


def wait_in_calls(pid, call, count):
    def waiting():
        return [text.split()[0] for text in thread_files(pid, "syscall")].count(call) == count

    wait_until(waiting, f"{count} threads in system call {call}")


def names(thread):
    return [frame["name"] for frame in thread["frames"]]


@pytest.fixture
def stuck(sonde, program):
    def start(state, *flags, user=None):
        target = sonde.spawn(program("stuck.c", *flags), state, stdin=subprocess.PIPE, user=user)
        target.lines = list(iter(lambda: target.stdout.readline().strip() or "ready", "ready"))
        return target

    return start


def ask(target):
    """How many of its waits were broken, and how many signals it has had."""
    target.stdin.write("\n")
    target.stdin.flush()
    return tuple(int(word) for word in target.stdout.readline().split())


@pytest.mark.parametrize("user", [None, "nobody"])
def test_threads_have_lines_inlined_frames_and_system_calls(sonde, stuck, user):
    if user:
        need_root("becoming another user")
    target = stuck("idle", user=user)
    wait_in_calls(target.pid, SYS_PAUSE, 7)
    wait_in_calls(target.pid, SYS_EPOLL_WAIT, 1)
    result = sonde.json("stacks", target.pid, user=user)
    main, *idlers = sorted(result["threads"], key=lambda thread: thread["tid"] != target.pid)
    assert (main["state"], main["syscall"]) == ("sleeping", "epoll_wait")
    assert "main" in names(main)
    assert sorted(map(len, result["groups"])) == [1, 7]
    for thread in idlers:
        assert (thread["syscall"], thread["truncated"]) == ("pause", None)
        own = [f for f in thread["frames"] if (f["file"] or "").endswith("stuck.c")]
        assert [(f["name"], f["line"], f["inlined"]) for f in own] == [
            ("doze", marked_line("stuck.c", "doze"), True),
            ("idle", marked_line("stuck.c", "idle"), False),
        ]


def test_equal_stacks_print_once_and_names_cannot_steer_the_terminal(sonde, stuck):
    target = stuck("idle")
    wait_in_calls(target.pid, SYS_PAUSE, 7)
    text = sonde.run("stacks", target.pid).stdout
    assert "7 threads share this stack" in text
    assert text.count(" doze ") == 1
    assert "<red>" in text
    assert "\033" not in text


def test_addresses_are_those_that_gdb_finds(sonde, stuck):
    need_tools("gdb")
    target = stuck("deep")
    wait_in_calls(target.pid, SYS_PAUSE, 1)
    (thread,) = sonde.json("stacks", target.pid)["threads"]
    commands = ["set print frame-info location-and-address", "set print frame-arguments none", "bt"]
    words = [word for command in commands for word in ("-ex", command)]
    theirs = sonde.execute("gdb", "-nx", "-batch", "-p", target.pid, *words).stdout
    expected = [int(a, 16) for a in re.findall(r"^#\d+ +(0x\w+) in descend", theirs, re.MULTILINE)]
    ours = [int(f["address"], 16) for f in thread["frames"] if f["name"] == "descend"]
    assert len(ours) >= 3000
    assert ours == expected
    assert thread["truncated"] is None


def test_a_handler_on_another_stack_leads_to_the_interrupted_code(sonde, stuck):
    target = stuck("handler")
    wait_in_calls(target.pid, SYS_PAUSE, 1)
    (thread,) = sonde.json("stacks", target.pid)["threads"]
    wanted = ["on_other_stack", "handle_deep", "main"]
    assert [name for name in names(thread) if name in wanted] == wanted


def test_threads_are_found_after_the_main_one_has_ended(sonde, stuck):
    target = stuck("orphaned")
    wait_in_calls(target.pid, SYS_PAUSE, 7)
    wait_until(lambda: "Z" in states(target.pid), "the main thread's end")
    threads = sonde.json("stacks", target.pid)["threads"]
    assert ["idle" in names(thread) for thread in threads] == [True] * 7


def test_a_deadlock_is_reported_as_its_cycle(sonde, stuck):
    target = stuck("deadlock")
    holder = {address: int(tid) for tid, address in map(str.split, target.lines)}

    def all_wait_for_forks():
        calls = [text.split() for text in thread_files(target.pid, "syscall")]
        return all(call[0] == SYS_FUTEX and call[1] in holder for call in calls)

    wait_until(all_wait_for_forks, "the deadlock")
    result = sonde.json("stacks", target.pid)
    waits = {thread["tid"]: thread["waits_for"] for thread in result["threads"]}
    assert [wait["tid"] == holder[wait["address"]] for wait in waits.values()] == [True] * 4
    (cycle,) = result["deadlocks"]
    assert sorted(cycle) == sorted(holder.values())
    assert [waits[tid]["tid"] for tid in cycle] == cycle[1:] + cycle[:1]
    wait_until(all_wait_for_forks, "the waits to go on")
    assert "Deadlock:" in sonde.run("stacks", target.pid).stdout


def test_timed_waits_keep_their_names_and_an_owner_that_ended_is_named(sonde, stuck):
    target = stuck("timed")
    calls = {"35": "nanosleep", "7": "poll", "230": "clock_nanosleep", "202": "futex"}

    def numbers():
        return sorted(text.split()[0] for text in thread_files(target.pid, "syscall"))

    wait_until(lambda: numbers() == sorted([*calls, SYS_EPOLL_WAIT]), "the waits")
    sonde.run("stacks", target.pid)
    wait_until(lambda: numbers() == [SYS_RESTART] * 4 + [SYS_EPOLL_WAIT], "the waits to go on")
    threads = {thread["syscall"]: thread for thread in sonde.json("stacks", target.pid)["threads"]}
    assert threads.keys() == {*calls.values(), "epoll_wait"}
    wait = threads["futex"]["waits_for"]
    assert (wait["tid"], wait["absent"]) == (int(target.lines[0]), True)


def test_no_wait_is_broken(sonde, stuck):
    target = stuck("answer")
    for flags in [[], ["--locals"]] * 3:
        wait_in_calls(target.pid, SYS_EPOLL_WAIT, 1)
        sonde.run("stacks", target.pid, *flags)
    assert ask(target) == (0, 0)


def test_a_stopped_process_stays_stopped(sonde, stuck):
    target = stuck("idle")
    os.kill(target.pid, signal.SIGSTOP)
    wait_until(lambda: set(states(target.pid)) == {"T"}, "the stop")
    assert {thread["state"] for thread in sonde.json("stacks", target.pid)["threads"]} == {
        "stopped"
    }
    wait_until(lambda: set(states(target.pid)) == {"T"}, "the stop to stand")
    os.kill(target.pid, signal.SIGCONT)
    assert ask(target)[1] == 0


def test_a_thousand_snapshots_amid_thread_churn_lose_no_signal(sonde, stuck):
    target = stuck("churn")
    pausing = sonde.start("pause", "-p", target.pid, "-n", 1000, "-d", "1s", "--json", "-o", "out")
    sent = 0
    while pausing.poll() is None:
        os.kill(target.pid, signal.SIGRTMIN)
        sent += 1
        wait_until(lambda sent=sent: ask(target)[1] == sent, "the signal")
    assert pausing.returncode == 0
    assert not is_traced(target.pid)
    assert ask(target)[1] == sent


def test_whole_snapshots_amid_thread_churn_leave_nothing_traced(sonde, stuck):
    target = stuck("churn")
    for _ in range(30):
        assert len(sonde.json("stacks", target.pid)["threads"]) >= 2
    assert ask(target) == (0, 0)
    assert not is_traced(target.pid)


def test_killing_sonde_leaves_the_process_running(sonde, stuck):
    target = stuck("churn")
    delays = random.Random(1)
    for _ in range(15):
        pausing = sonde.start("pause", "-p", target.pid, "-n", 10000, "-d", "0.1s", "-o", "out")
        wait_until(lambda p=pausing: is_traced(target.pid) or p.poll() is not None, "a snapshot")
        time.sleep(delays.random() / 500)
        pausing.kill()
        pausing.wait()
        assert ask(target)[1] == 0
        assert not is_traced(target.pid)


def test_a_binary_without_debug_information_gives_names_and_a_remedy(sonde, stuck):
    target = stuck("deep", "-g0")
    wait_in_calls(target.pid, SYS_PAUSE, 1)
    result = sonde.run("stacks", target.pid, "--args")
    assert "descend" in result.stdout
    assert "no debug information" in result.stderr
    assert "-g" in result.stderr


def test_a_missing_process_and_a_refusal_are_explained(sonde, stuck):
    assert "no process 4194999" in sonde.run("stacks", 4194999, status=2).stderr
    assert "no process 4194999" in sonde.run("stacks", "-p", 4194999, status=2).stderr
    assert "not a process ID" in sonde.run("stacks", "server", status=2).stderr
    need_root("becoming another user")
    target = stuck("idle")
    assert "sudo" in sonde.run("stacks", target.pid, user="nobody", status=2).stderr
