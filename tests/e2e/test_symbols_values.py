"""The arguments and locals that `sonde stacks` shows, against the program's source and gdb."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from support.binaries import separate_debug_file, tool
from support.needs import need_tools
from support.truth import wait_until

GDB_SCRIPT = Path(__file__).parent / "support" / "gdb_values.py"
LOST = "<optimized out>"
SHAPE = (
    "{<Point> = {x = -1, y = 2}, flags = {low = 5, negative = -9, set = true}, "
    'tag = "tag", grid = {{1, 2}, {3, -4}}}'
)

# What values.cpp passes and sets. ADDRESS stands for any.
TRUTH = {
    "forgetful": {"passed": "1234", "lost": 'ADDRESS "lost"'},
    "inlined": {"depth": "20", "doubled": "-8", "constant": "-42"},
    "aggregates": {
        "point": "{x = 3, y = -4}",
        "shape": f"@ADDRESS: {SHAPE}",
        "brief": '@ADDRESS: "brief"',
        "lengthy": f'"{"x" * 40}"',
        "number": "@ADDRESS: 77",
        "inner": "20",
        "outer": "2",
        "calls": "3",
        "squares": "{1, 4, 9}",
    },
    "others": {
        "colour": "BLUE",
        "level": "High",
        "text": r'ADDRESS "a \"b\"\n\033[0m é"',
        "nothing": "0x0",
        "wild": "0x8 <unreadable>",
        "shape": SHAPE,
        "number": "77",
    },
    "floats": {"single": "1.5", "number": "-0.10000000000000001", "extended": "2.25"},
    "integers": {
        "negative": "-7",
        "huge": str(2**64 - 1),
        "small": "-300",
        "letter": "97 'a'",
        "truth": "true",
        "wide": str(-(2**100)),
    },
    "jumped_to": {"stage": "2"},
}

BUILDS = [
    ("g++", "-O0"),
    ("g++", "-O2"),
    ("clang++", "-O0"),
    ("clang++", "-O2"),
    ("g++", "-O2 -gdwarf-4"),
    ("g++", "-O2 -flto"),
    ("g++", "-O2 -gsplit-dwarf"),
    ("g++", "-O2 -gsplit-dwarf -gdwarf-4"),
    ("clang++", "-O2 -gsplit-dwarf"),
    ("g++", "-O2 -fdebug-types-section"),
]


def start_waiting(sonde, *command):
    process = sonde.spawn(*command, stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    stat = Path(f"/proc/{process.pid}/stat")
    wait_until(lambda: stat.read_text().rpartition(")")[2].split()[0] == "S", "it to wait")
    return process.pid


def frames_of(sonde, pid, *flags):
    return sonde.json("stacks", pid, "--args", "--locals", *flags)["threads"][0]["frames"]


def values_by_function(frames):
    return {
        frame["name"].split("(")[0]: {
            variable["name"]: re.sub(r"0x\w{6,}", "ADDRESS", variable["value"])
            for variable in frame["args"] + frame["locals"]
        }
        for frame in frames
    }


def frames_by_gdb(sonde, pid):
    need_tools("gdb")
    output = sonde.execute("gdb", "-nx", "-batch", "-p", pid, "-x", GDB_SCRIPT).stdout
    return json.loads(output.partition("FRAMES")[2].splitlines()[0])


def build(program, compiler, flags):
    return program("binaries/values.cpp", "-std=c++17", *flags.split(), compiler=compiler)


@pytest.mark.parametrize(("compiler", "flags"), BUILDS)
def test_a_value_is_true_or_optimized_out(sonde, program, compiler, flags):
    pid = start_waiting(sonde, build(program, compiler, flags))
    shown = values_by_function(frames_of(sonde, pid))
    for function, variables in TRUTH.items():
        assert shown[function].keys() == variables.keys()
        for name, truth in variables.items():
            allowed = [truth]
            if "-O0" not in flags:
                allowed.append(LOST)
            if "-O0" not in flags and name == "point":
                allowed += [truth.replace("3", LOST), truth.replace("-4", LOST)]
            assert shown[function][name] in allowed, f"{name} of {function}"
    # These are in saved registers, in the frame, and constant.
    assert shown["others"] == TRUTH["others"]
    assert shown["inlined"]["constant"] == "-42"


def test_an_overwritten_argument_is_taken_from_the_call_only_if_no_jump_came_between(
    sonde, program
):
    shown = values_by_function(frames_of(sonde, start_waiting(sonde, build(program, "g++", "-O2"))))
    assert shown["forgetful"] == {"passed": "1234", "lost": LOST}
    assert shown["jumped_to"] == {"stage": LOST}


@pytest.mark.parametrize(("compiler", "flags"), BUILDS[:4])
def test_no_value_differs_from_gdb(sonde, program, compiler, flags):
    # Or else Clang leaves out the members of std::string, which gdb needs.
    flags += " -fstandalone-debug" if compiler == "clang++" else ""
    pid = start_waiting(sonde, build(program, compiler, flags))
    ours = frames_of(sonde, pid)
    theirs = frames_by_gdb(sonde, pid)
    compared = 0
    # The frames of the C library are left out: the system call changes between the two stops.
    for frame in (frame for frame in ours if frame["file"] and "values.cpp" in frame["file"]):
        name = frame["name"].split("(")[0]
        (other,) = (other for other in theirs if (other["name"] or "").split("(")[0] == name)
        for kind in ("args", "locals"):
            assert {variable["name"] for variable in frame[kind]} >= other[kind].keys()
            for variable in frame[kind]:
                patterns = other[kind].get(variable["name"], [LOST])
                assert any(re.fullmatch(pattern, variable["value"]) for pattern in patterns), (
                    f"{variable} in {name}; gdb has {patterns}"
                )
                compared += variable["value"] != LOST
    assert compared >= 20


def test_values_come_from_a_separate_debug_file(sonde, program, workdir):
    binary = workdir / "values"
    tool("cp", build(program, "g++", "-O0"), binary)
    (workdir / "debug").mkdir()
    separate_debug_file(binary, workdir / "debug" / "values.debug")
    pid = start_waiting(sonde, binary)
    assert "integers" not in values_by_function(frames_of(sonde, pid))
    shown = values_by_function(frames_of(sonde, pid, "--debug-dir", workdir / "debug"))
    assert shown["integers"] == TRUTH["integers"]


def test_values_past_the_limits_are_cut(sonde, program):
    pid = start_waiting(sonde, program("past_limits.c", "-O0"), "variables", 1 << 26)
    shown = values_by_function(frames_of(sonde.capped(), pid))["use_variables"]
    assert shown == {
        "text": f'ADDRESS "{"t" * 200}"...',
        "elements": "{" + "0, " * 16 + "...}",
        "members": "{" + "".join(f"{name} = 0, " for name in "abcdefghijklmnop") + "...}",
        "nested": "{one = {two = {three = {four = {...}}}}}",
    }
