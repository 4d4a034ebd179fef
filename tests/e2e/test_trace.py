"""`sonde trace` against programs whose calls are known."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from support.engines import unprivileged_user
from support.needs import need_root, need_tools
from support.truth import wait_until

# Latencies are kept to one part in 16.
RESOLUTION = 1 + 1 / 16


@pytest.fixture
def traced(program):
    need_root("tracing")
    return program("traced.c")


def trace(sonde, *arguments, **options):
    """The probes of the JSON report by name, and its warnings."""
    sonde.run("trace", "--json", "-o", "trace.json", *arguments, **options)
    return read_report((sonde.folder / "trace.json").read_text())


def read_report(text):
    report = json.loads(text)
    return {probe["name"]: probe for probe in reversed(report["probes"])}, report["warnings"]


def callers(probe):
    return {stack["frames"][1]["name"]: stack["calls"] for stack in probe["stacks"]}


def arguments(probe):
    return {
        argument["name"]: {value["value"]: value["calls"] for value in argument["values"]}
        for argument in probe["arguments"]
    }


def start_service(sonde, traced, way="serve"):
    service = sonde.spawn(traced, way, stdin=subprocess.PIPE)
    assert service.stdout.readline() == "ready\n"
    return service


def ask(service):
    service.stdin.write("\n")
    service.stdin.flush()
    assert service.stdout.readline() == "done\n"


def attach(sonde, service, *words):
    tracer = sonde.start("trace", *words, "--json", "-p", service.pid)
    assert "tracing" in tracer.stderr.readline()
    return tracer


def first_byte_of_work(sonde, traced, process):
    symbols = sonde.execute("nm", traced).stdout.splitlines()
    address = next(int(line.split()[0], 16) for line in symbols if line.endswith(" work"))
    base = int(Path(f"/proc/{process.pid}/maps").read_text().split("-")[0], 16)
    with open(f"/proc/{process.pid}/mem", "rb", buffering=0) as memory:
        memory.seek(base + address)
        return memory.read(1)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_calls_callers_and_arguments_are_exact(sonde, program, compiler, level):
    need_root("tracing")
    binary = program("traced.c", level, compiler=compiler)
    probes, warnings = trace(sonde, "work", "--args", "--", binary)
    work = probes["work"]
    assert (work["calls"], work["latency"]["timed_calls"], warnings) == (1000, 1000, [])
    assert callers(work) == {"often": 700, "seldom": 300}
    assert work["stacks"][0]["frames"][-1]["name"] == "_start"
    assert arguments(work) == {
        "number": {"-7": 700, "0": 100, "1": 100, "2": 100},
        "text": {'"apple"': 700, '"far"': 300},
    }


def test_recursion_loops_tail_calls_and_odd_arguments(sonde, traced):
    names = ["recurse", "count_down", "ends_in_*", "mixed"]
    probes, _ = trace(sonde, *names, "--args", "--", traced, "odd")
    counts = {name: (p["calls"], p["latency"]["timed_calls"]) for name, p in probes.items()}
    assert counts == {
        "recurse": (200, 200),
        "count_down": (10, 10),
        "ends_in_a_tail_call": (10, 10),
        "mixed": (1, 1),
    }
    assert arguments(probes["mixed"]) == {
        "colour": {"GREEN": 1},
        "flag": {"true": 1},
        "small": {"-3": 1},
        "big": {str(2**64 - 1): 1},
        "nothing": {"NULL": 1},
        "on_stack": {"77": 1},
    }


def test_stacks_are_whole_beneath_a_return_probe(sonde, traced):
    probes, _ = trace(sonde, "ends_in_a_tail_call", "work", "--", traced, "odd")
    ((calls, frames),) = [(s["calls"], s["frames"]) for s in probes["work"]["stacks"]]
    assert calls == 10
    assert [frame["name"] for frame in frames][:3] == ["work", "odd_functions", "main"]


def test_latencies_lie_between_those_seen_from_inside_and_outside(sonde, traced):
    run = sonde.run("trace", "nap", "--json", "--", traced, "naps")
    latency = read_report(run.stderr)[0]["nap"]["latency"]
    pairs = [map(int, line.split()) for line in run.stdout.splitlines()]
    inside, outside = map(sorted, zip(*pairs, strict=True))
    assert sum(inside) <= latency["total_ns"] <= sum(outside)
    assert inside[0] <= latency["min_ns"] <= outside[0]
    assert inside[-1] <= latency["max_ns"] <= outside[-1]
    for rank in (50, 90, 99):
        low, high = inside[rank - 1] / RESOLUTION, outside[rank] * RESOLUTION
        assert low <= latency[f"p{rank}_ns"] <= high
    assert sum(row["calls"] for row in latency["histogram"]) == 100


def test_threads_forks_and_new_programs_are_counted_from_their_first_call(sonde, traced):
    probes, warnings = trace(sonde, "work", "--", "sh", "-c", f"{traced} family; exit 3", status=3)
    assert (probes["work"]["calls"], warnings) == (4000, [])


def test_a_library_loaded_later_is_counted_and_signals_arrive_once(sonde, traced):
    run = sonde.run("trace", "cbrt", "--json", "--", traced, "plugin")
    assert read_report(run.stderr)[0]["cbrt"]["calls"] == 50
    assert run.stdout == "urgent\n"


def test_system_calls_tracepoints_and_the_c_library(sonde, traced):
    names = ["syscall:openat", "syscall:getpp*", "usdt:shop:sale", "getenv", "strlen"]
    probes, _ = trace(sonde, *names, "--args", "--", traced, "system", env={"ITEM": "pear"})
    assert probes["syscall:getppid"]["latency"]["timed_calls"] == 25
    assert callers(probes["syscall:getppid"]) == {"use_the_system": 25}
    assert arguments(probes["syscall:openat"])["path"]['"/dev/null"'] == 25
    assert arguments(probes["usdt:shop:sale"]) == {
        "arg1": {"-1": 13, "0": 12},
        "arg2": {'"pear"': 25},
        "arg3": {"42": 25},
    }
    assert callers(probes["getenv"])["use_the_system"] == 25
    assert probes["strlen"]["calls"] > 0


def test_exceptions_pass_through_traced_functions(sonde, program):
    need_root("tracing")
    binary = program("traced_throws.cpp", "-std=c++17")
    probes, _ = trace(sonde, "shop::check", "shop::pass_on", "--args", "--", binary)
    check, pass_on = (probes[name] for name in sorted(probes))
    assert (check["calls"], check["latency"]["timed_calls"]) == (100, 75)
    assert "25" in check["latency_note"]
    assert arguments(check)["item"] == {'"pear"': 100}
    assert arguments(check)["unit"] == {'"kilo"': 100}
    assert (pass_on["calls"], pass_on["latency"]) == (100, None)
    assert "exceptions" in pass_on["latency_note"]


def test_go_is_counted_without_latency(sonde, stage, workdir):
    need_root("tracing")
    need_tools("go")
    build = {"GOCACHE": workdir / "go-cache", "GOPATH": workdir / "go", "CGO_ENABLED": 0}
    sonde.execute("go", "build", "-o", "gopher", stage / "programs" / "traced.go", env=build)
    descend = trace(sonde, "main.descend", "--args", "--", "./gopher")[0]["main.descend"]
    assert (descend["calls"], descend["latency"]) == (1000, None)
    assert "Go" in descend["latency_note"]
    assert arguments(descend)["name"] == {'"gopher"': 1000}
    assert {stack["frames"][-1]["name"] for stack in descend["stacks"]} == {"runtime.goexit"}


def test_only_the_target_is_probed_and_it_is_left_as_found(sonde, traced):
    target, bystander = start_service(sonde, traced), start_service(sonde, traced)
    original = first_byte_of_work(sonde, traced, target)
    tracer = attach(sonde, target, "work")
    assert first_byte_of_work(sonde, traced, target) != original
    assert first_byte_of_work(sonde, traced, bystander) == original
    ask(target)
    ask(bystander)
    tracer.send_signal(signal.SIGINT)
    assert read_report(tracer.communicate()[0])[0]["work"]["calls"] == 1000
    assert tracer.returncode == 0
    wait_until(lambda: first_byte_of_work(sonde, traced, target) == original, "the probe to go")
    ask(target)


def test_the_trace_ends_with_its_target_or_its_duration(sonde, traced):
    service = start_service(sonde, traced)
    report = sonde.json("trace", "work", "-d", "100ms", "-p", service.pid)
    assert report["probes"][0]["calls"] == 0
    tracer = attach(sonde, service, "work")
    ask(service)
    service.communicate()
    assert read_report(tracer.communicate()[0])[0]["work"]["calls"] == 1000


def test_a_process_whose_main_thread_has_ended_is_probed(sonde, traced):
    service = start_service(sonde, traced, "orphaned")
    wait_until(lambda: ") Z " in Path(f"/proc/{service.pid}/stat").read_text(), "its main's end")
    tracer = attach(sonde, service, "work")
    ask(service)
    tracer.send_signal(signal.SIGINT)
    probes, warnings = read_report(tracer.communicate()[0])
    assert probes["work"]["calls"] == 1000
    assert any("main thread had ended" in warning for warning in warnings)


def test_a_command_outlives_a_tracer_that_is_killed(sonde, traced):
    tracer = sonde.start("trace", "work", "--", traced, "serve", stdin=subprocess.PIPE)
    assert tracer.stdout.readline() == "ready\n"
    tracer.kill()
    tracer.wait()
    ask(tracer)
    tracer.stdin.close()


def test_without_ptrace_it_says_that_calls_may_be_missing(sonde, traced):
    _, warnings = trace(sonde, "work", "--no-ptrace", "--", traced)
    assert any("may be missing" in warning for warning in warnings)


def test_text_and_a_profile_of_the_callers(sonde, traced):
    text = sonde.run("trace", "work", "--args", "-o", "callers.sonde", "--", traced).stderr
    for words in ("work: 1,000 calls", "p99", "70.0%  often", '70.0%  "apple"'):
        assert words in text
    rows = sonde.rows("callers.sonde", "--label", "probe=work")
    assert (rows["often"]["total"], rows["seldom"]["total"]) == (700, 300)


def test_warns_when_probes_dominate(sonde, traced):
    probes, warnings = trace(sonde, "work", "--", traced, "flood")
    assert probes["work"]["calls"] == 40000
    assert any("dominate" in warning for warning in warnings)


def test_without_debug_information_arguments_are_marked_as_registers(sonde, program):
    need_root("tracing")
    work = trace(sonde, "work", "--args", "--", program("traced.c", "-g0"))[0]["work"]
    assert work["arguments_are_registers"]
    assert arguments(work)["arg2"] == {'"apple"': 700, '"far"': 300}


def test_matches_past_the_limit_are_left_out_with_a_warning(sonde):
    need_root("tracing")
    functions = "".join(f"int many_{n}(void) {{ return {n}; }}\n" for n in range(1025))
    (sonde.folder / "many.c").write_text(functions + "int main(void) { return 0; }\n")
    sonde.execute("gcc", "many.c", "-o", "many")
    _, warnings = trace(sonde.capped(), "many_*", "--", "./many")
    assert any("Only the first 1024 matches" in warning for warning in warnings)


@pytest.fixture
def past_limits(program):
    need_root("tracing")
    return program("past_limits.c", "-fno-ipa-cp", "-fno-ipa-sra")


@pytest.mark.parametrize(("calls", "is_too_many"), [(20_000, False), (100_000, True)])
def test_values_past_the_limit_make_way_with_a_warning(sonde, past_limits, calls, is_too_many):
    words = ("take_values", "--args", "-n", calls, "--", past_limits, "values", calls)
    probes, warnings = trace(sonde.capped(), *words)
    values = arguments(probes["take_values"])
    assert probes["take_values"]["calls"] == calls
    assert list(values["common"]) == [str(calls)]
    assert str(calls - 1) in values["unique"]
    kept = (len(values["unique"]), values["common"][str(calls)])
    assert kept[0] < 32_768 if is_too_many else kept == (calls, calls)
    assert any("32,768 distinct values" in warning for warning in warnings) == is_too_many


def test_a_return_probe_times_64_nested_calls(sonde, traced):
    probes, _ = trace(sonde.capped(), "nest_and_jump", "--", traced, "nested")
    probe = probes["nest_and_jump"]
    assert (probe["calls"], probe["latency"]["timed_calls"]) == (1000, 64)
    assert "936" in probe["latency_note"]


@pytest.mark.parametrize(("length", "mark"), [(63, ""), (64, "..."), (1 << 24, "...")])
def test_arguments_and_strings_past_the_limits_are_cut(sonde, past_limits, length, mark):
    words = ("take_nine", "--args", "--", past_limits, "arguments", length)
    values = arguments(trace(sonde.capped(), *words)[0]["take_nine"])
    assert list(values) == ["text", *"bcdefgh"]
    assert values["text"] == {f'"{"t" * 63}"{mark}': 1}


def test_what_cannot_be_traced_is_explained(sonde, traced):
    def complaint(*words, status=125):
        return sonde.run("trace", *words, status=status).stderr

    assert "folded_in was inlined at 1 place" in complaint("folded_in", "--", traced, "odd")
    assert "no function" in complaint("no_such_function", "--", traced)
    assert "no system call matches" in complaint("syscall:nothing", "--", traced)
    assert "no static tracepoint" in complaint("usdt:shop:theft", "--", traced)
    assert "no-such-command" in complaint("work", "--", "no-such-command", status=127)
    assert "no process" in complaint("work", "-p", 2**31 - 2, status=2)
    service = start_service(sonde, traced)
    assert "no function" in complaint("no_such_function", "-p", service.pid, status=2)
    assert "Not traced" in complaint("work", "no_such_function", "--", traced, status=0)


def test_a_mistyped_name_is_noted_while_the_command_runs(sonde, traced):
    tracer = sonde.start("trace", "work", "wrok", "--", traced, "serve", stdin=subprocess.PIPE)
    assert any("nothing matches wrok" in line for line in tracer.stderr)
    assert tracer.poll() is None
    tracer.stdin.close()


@pytest.mark.parametrize("words", [("trace", "work"), ("pause",)])
def test_the_command_may_run_as_another_user(sonde, traced, words):
    script = f"id -un; {traced} flood"
    result = sonde.run(*words, "--user", "nobody", "--", "sh", "-c", script)
    assert result.stdout == "nobody\n"
    assert "work" not in words or "40,000 calls" in result.stderr
    refused = sonde.run(*words, "--user", "nobody", "-p", sonde.spawn("sleep", 100).pid, status=2)
    assert "--user needs a command" in refused.stderr


def test_without_privilege_it_says_what_is_needed(sonde):
    run = sonde.run("trace", "malloc", "--", "echo", "ran", user=unprivileged_user(), status=125)
    assert "CAP_BPF" in run.stderr
    assert "sudo" in run.stderr
    assert run.stdout == ""
