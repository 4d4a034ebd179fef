"""`top`, in tmux."""

import os
import signal

import pytest

from support.tmux import Terminal
from support.truth import wait_until

HOUR = 3600


@pytest.fixture
def target(sonde, program):
    return sonde.spawn(program("annotated.c"), HOUR)


def start_top(sonde, target):
    script = (
        "trap : INT; ulimit -c 0; stty -g > before; "
        f"sh -c 'echo $$ > pid; exec $0 top -p {target.pid} --interval 100ms' $sonde; "
        "status=$?; stty -g > after; echo status $status"
    )
    terminal = Terminal(sonde, script)
    terminal.wait_for("Functions by self cost", "inlined_part")
    return terminal


def rows_of(screen):
    return screen.splitlines()[4:]


def assert_restored(sonde, terminal, status):
    terminal.wait_for(f"status {status}")
    assert (sonde.folder / "after").read_text() == (sonde.folder / "before").read_text()
    assert (terminal.state("alternate_on"), terminal.state("cursor_flag")) == ("0", "1")


def test_sorting_callers_pausing_and_resizing(sonde, target):
    terminal = start_top(sonde, target)
    wait_until(lambda: "Too few" not in terminal.wait_for("Left back", "samples"), "samples")
    wait_until(lambda: " spin " in rows_of(terminal.text())[0], "spin to lead")
    terminal.press("p")
    paused = terminal.wait_for("[paused]", "Left back")
    terminal.press("t")
    terminal.wait_for("Functions by total cost")
    terminal.press("s")
    wait_until(lambda: rows_of(terminal.text()) == rows_of(paused), "the paused table, unchanged")

    terminal.press("Enter")
    terminal.wait_for("Callers of spin", "inlined_part")
    terminal.press("Enter")
    terminal.wait_for("Callers of inlined_part", " host ")
    terminal.press("Left", "Left", "b", "p")
    wait_until(lambda: "[paused]" not in terminal.wait_for("Lines by self", "spin.h:"), "resuming")
    wait_until(lambda: terminal.text().splitlines()[0] != paused.splitlines()[0], "new samples")

    terminal.resize(50, 10)
    wait_until(lambda: terminal.text().splitlines()[-1].startswith("q quit"), "the new size")
    terminal.press("q")
    assert_restored(sonde, terminal, 0)
    assert target.poll() is None


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGABRT, 134)]
)
def test_a_signal_leaves_the_terminal_as_it_was(sonde, target, number, status):
    terminal = start_top(sonde, target)
    os.kill(int((sonde.folder / "pid").read_text()), number)
    assert_restored(sonde, terminal, status)


def test_the_end_of_the_target_leaves_its_last_table(sonde, target):
    terminal = start_top(sonde, target)
    target.kill()
    assert_restored(sonde, terminal, 0)
    assert "the target has ended" in terminal.text("-S", "-50")


def test_without_a_terminal_or_a_target_it_says_so(sonde, target):
    assert "needs a terminal" in sonde.run("top", "-p", target.pid, status=2).stderr
    assert "-p PID" in sonde.run("top", status=2).stderr
