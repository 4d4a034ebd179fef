"""Rust, Go, and code that is compiled as it runs."""

import os
import random
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support.binaries import (
    LEAST_SAMPLES,
    assert_chain,
    count_with,
    functions_of,
    holds,
    name_addresses,
    parse_frames,
    tool,
    whole_stacks_with,
)
from support.engines import engine_flags, with_engines
from support.needs import need, need_root, need_tools
from support.users import NOBODY, UNDER_SUDO

GO_CHAIN = ("runtime.main", "main.main", "main.(*shape).measure", "main.step")

NODE_SCRIPT = """
function measure(total) {
  for (let round = 0; round < 10000; round++) total = ((total ^ 0x55) * 7) % 1000003;
  return total;
}
function drive() {
  let total = 1;
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < 400000) total = measure(total);
}
console.log(process.pid);
drive();
"""


def perf_map_of(pid):
    return Path(f"/tmp/perf-{pid}.map")


@pytest.mark.slow
@pytest.mark.parametrize(("mangling", "prefix"), [("legacy", "_ZN"), ("v0", "_R")])
def test_rust_is_demangled(sonde, stage, workdir, mangling, prefix):
    rustc = shutil.which("rustc", path="/usr/bin") or shutil.which("rustc")
    need(rustc, "rustc is not installed")
    flags = ["-O", "-g", "-Zunstable-options", f"-Csymbol-mangling-version={mangling}"]
    environment = {**os.environ, "RUSTC_BOOTSTRAP": "1"}
    tool(rustc, *flags, stage / "programs/binaries/busy.rs", cwd=workdir, env=environment)
    (symbol,) = (name for _, _, name in functions_of(workdir / "busy") if "measure" in name)
    assert symbol.startswith(prefix)
    stacks = sonde.stacks(sonde.record([workdir / "busy"]), "--full-names")
    method = {"legacy": "busy::shapes::Shape<T>", "v0": "<busy::shapes::Shape<u32>>"}[mangling]
    assert_chain(
        stacks, ("busy::main", f"{method}::measure", "busy::shapes::step"), f"{method}::measure"
    )
    assert not any(re.search(r"^_(R|ZN)|::h[0-9a-f]{16}", name) for s in stacks for name in s)


@pytest.fixture(scope="module")
def go_program(stage):
    def build(name, *flags):
        output = stage / f"go-{name}"
        environment = {**os.environ, "GOCACHE": str(stage / "go-cache"), "GOFLAGS": ""}
        environment.update(GOPATH=str(stage / "go"), GOPROXY="off", GOTOOLCHAIN="local")
        if not output.exists():
            source = stage / "programs/binaries/busy.go"
            tool("go", "build", *flags, "-o", output, source, cwd=stage, env=environment)
        return output

    return build


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("plain", []),
        ("stripped", ["-ldflags=-s -w"]),
        pytest.param("pie", ["-buildmode=pie", "-ldflags=-s -w"], marks=pytest.mark.slow),
        pytest.param("external", ["-ldflags=-linkmode=external -s -w"], marks=pytest.mark.slow),
    ],
)
@with_engines("bpf", "perf")
def test_go_has_inlined_frames_and_lines(sonde, go_program, engine, name, flags):
    profile = sonde.record([go_program(name, *flags)], *engine_flags(engine))
    stacks = sonde.stacks(profile)
    assert count_with(stacks, "runtime.goexit", *GO_CHAIN) >= LEAST_SAMPLES, stacks
    # Go's signal handlers run on another stack, from which `perf` cannot get back.
    running = Counter({stack: n for stack, n in stacks.items() if stack[-1] == "main.step"})
    assert all(holds(stack, GO_CHAIN) for stack in whole_stacks_with(running, "main.step"))
    rows = sonde.json("report", profile, "--by", "line")["rows"]
    busiest = max(rows, key=lambda row: row["self"])
    assert Path(busiest["file"]).name == "busy.go"
    assert any(row["line"] == 10 and row["self"] for row in rows)


@pytest.mark.slow
@with_engines("bpf", "perf")
def test_the_go_scheduler_is_not_charged_to_the_goroutine_it_left(sonde, go_program, engine):
    stacks = sonde.stacks(sonde.record([go_program("plain"), "yield"], *engine_flags(engine)))
    scheduling = [stack for stack in stacks if holds(stack, ("runtime.mcall", "runtime.gosched_m"))]
    assert scheduling, stacks
    assert {stack[0] for stack in scheduling} == {"runtime.mcall"}


@pytest.mark.sanitize
def test_stripped_go_has_the_lines_of_its_dwarf(sonde, go_program, workdir):
    need_tools("llvm-symbolizer")
    binary = go_program("plain")
    tool("strip", binary, "-o", workdir / "stripped")
    functions = [each for each in functions_of(binary) if each[1] > 64]
    generator = random.Random(1)
    addresses = [start + generator.randrange(size) for start, size, _ in functions]
    ours = parse_frames(name_addresses(sonde, workdir / "stripped", addresses).stdout)
    theirs = parse_frames(tool("llvm-symbolizer", "-e", binary, *map(hex, addresses)))
    assert len(ours) > 500
    for mine, other in zip(ours, theirs, strict=True):
        assert mine[0][1].rsplit(":", 1)[1] == other[0][1].rsplit(":", 2)[1]


@pytest.fixture
def run_jit(sonde, program):
    """Records jit.c. `write_map(path, line)` makes its map from a line that is right."""
    maps = []

    def run(write_map, runner=sonde, **options):
        profile = sonde.folder / "jit.sonde"
        command = ["record", "-o", profile, "--", program("binaries/jit.c")]
        recorder = runner.start(*command, stdin=subprocess.PIPE, **options)
        pid, address = recorder.stdout.readline().split()
        maps.append(perf_map_of(pid))
        maps[-1].unlink(missing_ok=True)
        write_map(maps[-1], f"{address} f generated code\n")
        recorder.communicate("\n")
        assert recorder.returncode == 0
        stacks = sonde.stacks(profile)
        assert count_with(stacks, "main", "run_generated") >= LEAST_SAMPLES
        return stacks, sonde.json("info", profile)

    yield run
    for path in maps:
        path.unlink(missing_ok=True)


def test_a_perf_map_names_generated_code_by_its_latest_line(run_jit):
    def write(path, line):
        earlier = line.replace("generated code", "replaced")
        path.write_bytes(f"{earlier}nonsense\n\n0x{line[:-1]}\r\n".encode())

    stacks, _ = run_jit(write)
    assert count_with(stacks, "main", "run_generated", "generated code") >= LEAST_SAMPLES


def test_without_a_perf_map_info_says_how_to_get_one(run_jit):
    _, info = run_jit(lambda path, line: None)
    assert any("--perf-basic-prof" in (module["remedy"] or "") for module in info["modules"])


def test_a_perf_map_of_an_earlier_process_is_not_used(run_jit):
    def write(path, line):
        path.with_suffix(".new").write_text(line)
        os.utime(path.with_suffix(".new"), (1000, 1000))
        path.with_suffix(".new").rename(path)

    assert count_with(run_jit(write)[0], "generated code") == 0


def test_a_perf_map_past_the_limit_is_refused_unread(sonde, run_jit):
    def write(path, line):
        path.with_suffix(".new").write_text(line)
        os.truncate(path.with_suffix(".new"), (512 << 20) + 1)
        path.with_suffix(".new").rename(path)

    stacks, info = run_jit(write, sonde.capped(512))
    assert count_with(stacks, "generated code") == 0
    assert any("is over 512 MiB" in warning for warning in info["warnings"])


@pytest.mark.parametrize("kind", ["fifo", "symbolic link", "another's", "unreadable"])
def test_a_perf_map_that_cannot_be_trusted_is_refused(run_jit, workdir, kind):
    if kind in ("another's", "unreadable"):
        need_root("acting as another user")

    def write(path, line):
        real = workdir / "real.map"
        real.write_text(line)
        if kind == "fifo":
            os.mkfifo(path)
        elif kind == "symbolic link":
            path.symlink_to(real)
        else:
            real.chmod(0o600)
            os.chown(real, NOBODY.pw_uid if kind == "another's" else 0, 0)
            real.rename(path)

    sudo = UNDER_SUDO if kind == "unreadable" else {}
    stacks, info = run_jit(write, env=sudo)
    assert count_with(stacks, "generated code") == 0
    assert any("/tmp/perf-" in warning for warning in info["warnings"])


def record_runtime(sonde, engine, *command):
    profile = sonde.folder / "runtime.sonde"
    result = sonde.run("record", "-o", profile, *engine_flags(engine), "--", *command)
    perf_map_of(int(result.stdout.split()[0])).unlink()
    return sonde.stacks(profile, "--full-names")


def count_matching(stacks, pattern):
    return sum(count for stack, count in stacks.items() if re.search(pattern, ";".join(stack)))


@with_engines("bpf", "perf")
def test_node_is_named_and_walked_to_the_root(sonde, engine):
    need_tools("node")
    flags = ["--perf-basic-prof", "--interpreted-frames-native-stack", "--no-turbo-inlining"]
    stacks = record_runtime(sonde, engine, "node", *flags, "-e", NODE_SCRIPT)
    assert count_matching(stacks, r"^_start;.*drive [^;]*;[^;]*measure ") >= LEAST_SAMPLES, stacks


@pytest.mark.slow
@with_engines("bpf", "perf")
def test_the_jvm_is_named_from_the_map_that_it_writes_at_exit(sonde, stage, workdir, engine):
    need_tools("javac", "java")
    tool("javac", "-d", workdir, stage / "programs/binaries/Busy.java")
    flags = [
        "-XX:+UnlockDiagnosticVMOptions",
        "-XX:+DumpPerfMapAtExit",
        "-XX:+PreserveFramePointer",
    ]
    stacks = record_runtime(sonde, engine, "java", *flags, "-XX:-Inline", "-cp", workdir, "Busy")
    assert count_matching(stacks, r"^[^[].*JavaMain;.*Busy\.measure") >= LEAST_SAMPLES, stacks
