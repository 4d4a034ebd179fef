"""`sonde pause`: random pauses find the repeated call, and its arguments."""

import json
import re
from pathlib import Path

import pytest

from support.needs import need_root
from support.sources import marked_line
from support.truth import assert_share, wait_until

REPEATED = marked_line("repeated_work.c", "repeated")


@pytest.fixture
def repeated_work(program):
    return program("repeated_work.c", "-O0")


def repeated_line(report):
    (line,) = [row for row in report["lines"] if (row["name"], row["line"]) == ("main", REPEATED)]
    return line


def test_pauses_find_the_repeated_call_among_idle_threads(sonde, repeated_work):
    words = ["pause", "-n", 200, "--json", "-o", "report.json", "--", repeated_work, 1.5]
    truth = float(sonde.run(*words, status=7).stdout)
    report = json.loads((sonde.folder / "report.json").read_text())
    assert report["samples"] == len(report["pauses"]) == 200
    line = repeated_line(report)
    assert_share(line["share"], truth, 200)
    assert line["share_low"] < line["count"] / 200 < line["share_high"]
    assert line["speedup"] == pytest.approx(1 / (1 - line["share"]))
    assert "look_up(" in line["source"]
    assert re.fullmatch(r'look_up \(key=0x\w+ "s3cret-colour", limit=3\)', line["calls"][0]["text"])
    assert min(row["count"] for row in report["lines"]) >= 2

    times = [pause["time_ns"] for pause in report["pauses"]]
    assert times == sorted(times)
    assert 0.4 < times[100] / times[-1] < 0.6


@pytest.mark.parametrize("user", [None, "nobody"])
def test_the_text_says_k_of_n_and_the_profile_holds_no_values(sonde, repeated_work, user):
    if user:
        need_root("becoming another user")
    script = f"{repeated_work} 1.5; exit 3"
    words = ["pause", "-n", 40, "-o", "pauses.sonde", "--", "sh", "-c", script]
    result = sonde.run(*words, status=3, user=user)
    assert re.fullmatch(r"0\.\d+\n", result.stdout)
    assert re.search(rf"^\d+ of 40  main  at \S+:{REPEATED}$", result.stderr, re.MULTILINE)
    assert sum(sonde.stacks("pauses.sonde").values()) == 40
    info = sonde.json("info", "pauses.sonde")
    assert info["command"] == f"sh -c '{script}'"
    assert info["duration_ns"] > 0
    assert "limit=3" in result.stderr
    assert "limit=3" not in sonde.run("annotate", "look_up", "pauses.sonde").stdout


def test_a_running_process_is_paused_for_the_duration(sonde, repeated_work):
    target = sonde.spawn(repeated_work, 200)
    tasks = Path(f"/proc/{target.pid}/task")

    def sleepers():
        return sum(") S " in stat.read_text() for stat in tasks.glob("*/stat"))

    wait_until(lambda: sleepers() == 8, "its idle threads")
    report = sonde.json("pause", "-p", target.pid, "-n", 40, "-d", "0.5s")
    assert report["samples"] == 40
    assert {pause["tid"] for pause in report["pauses"]} == {target.pid}
    assert repeated_line(report)["count"] >= 2
    assert target.poll() is None


def test_a_process_that_ends_midway_gives_what_was_seen(sonde, repeated_work):
    target = sonde.spawn(repeated_work, 200)
    pausing = sonde.start("pause", "-p", target.pid, "-n", 10000, "-d", "100s", "-o", "out")
    tasks = Path(f"/proc/{pausing.pid}")

    def naps():
        return int(
            re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)", (tasks / "status").read_text())[1]
        )

    wait_until(lambda: "repeated_work" in (tasks / "maps").read_text(), "the first snapshot")
    before = naps()
    wait_until(lambda: naps() > before + 100, "some pauses")
    target.kill()
    assert "The process ended after" in pausing.communicate()[1]
    assert pausing.returncode == 0
    assert "Pause 1 of" in (sonde.folder / "out").read_text()


def test_json_on_standard_error_holds_its_warnings(sonde):
    report = json.loads(sonde.run("pause", "-n", 10000, "--json", "--", "true").stderr)
    assert any("The process ended after" in warning for warning in report["warnings"])


def test_what_cannot_be_paused_is_explained(sonde):
    assert "not found" in sonde.run("pause", "--", "no-such-program", status=127).stderr
    assert "no process" in sonde.run("pause", "-p", 4194999, status=2).stderr
    assert "either a command or -p" in sonde.run("pause", status=2).stderr
    refused = sonde.run("pause", "-o", "missing/out", "--", "touch", "ran", status=125)
    assert "missing/out" in refused.stderr
    assert not (sonde.folder / "ran").exists()
