"""The readers on the files that other projects test theirs with."""

import re
from collections import Counter

import pytest

from support.formats import column, folded_of, totals

pytestmark = pytest.mark.sanitize


def shapes(stacks):
    """The weight by depth. Other tools tidy names, but they keep each stack's shape."""
    weights = Counter()
    for stack, weight in stacks:
        weights[len(stack)] += weight
    return weights


def collapsed(path):
    lines = (line.rsplit(" ", 1) for line in path.read_text().splitlines())
    return [(tuple(stack.split(";")[1:]), int(count)) for stack, count in lines]


def test_perf_script_gives_the_stacks_that_other_tools_collapse_it_to(sonde, samples):
    answers = sorted(samples.glob("*/*-collapsed*.txt"))
    assert answers
    for answer in answers:
        source = answer.with_name(re.sub(r"-collapsed.*", ".txt", answer.name))
        ours, theirs = (
            sonde.stacks(source, "--metric", next(iter(totals(sonde, source)))),
            collapsed(answer),
        )
        extra = shapes(ours.items()) - shapes(theirs)
        assert not shapes(theirs) - shapes(ours.items()), source
        # FlameGraph drops a last sample that no blank line follows.
        dropped = answer.parent.name == "flamegraph" and not source.read_text().endswith("\n\n")
        assert len(extra) <= dropped, source
        plain = {stack for stack, _ in theirs if re.fullmatch(r"[\w;]+", ";".join(stack))}
        assert plain <= set(ours), source


def test_every_sample_of_perf_script_is_kept(sonde, samples):
    for path in [*samples.glob("speedscope/*.linux-perf.txt"), *samples.glob("inferno/weird*")]:
        periods = [int(n) for n in re.findall(r"\d: +(\d+) \w+-clock", path.read_text())]
        assert totals(sonde, path)["cpu"] == (sum(periods), len(periods)), path


@pytest.mark.parametrize("name", ["crlf", "utf16-le", "with-invalids"])
def test_folded_stacks_add_up(sonde, samples, name):
    path = samples / "speedscope" / f"simple-{name}.txt"
    assert folded_of(sonde, path) == {"a;b": 5, "a;b;c": 5, "a;b;d": 4}


def test_recursion_counts_once(sonde, samples):
    assert column(sonde, samples / "speedscope/recursion.txt", "total") == {"a": 9, "b": 9, "c": 4}


@pytest.mark.parametrize(
    "name", ["example", "name-compression", "subposition-compression", "multiple-event-types"]
)
def test_the_callgrind_manuals_example_reads_alike_in_each_form(sonde, samples, name):
    path = samples / "speedscope" / f"callgrind.{name}.log"
    assert column(sonde, path, "total") == {"main": 820, "func1": 400, "func2": 700}
    assert column(sonde, path, "calls") == {"func1": 1, "func2": 5}


@pytest.mark.parametrize(
    ("name", "total"),
    [
        ("speedscope/callgrind.cfn-reset.log", 40),
        ("speedscope/simple.prof", 1_500_000_000),
        ("pprof/sample.cpu", 1_760_000_000),
        ("gprof2dot/bool.callgrind", 309_292_148),
        ("gprof2dot/cycle.prof", 1_930_000_000),
        ("gprof2dot/gnu1.prof", 330_000_000),
        ("gprof2dot/go.dtrace", 178),
        ("gprof2dot/r000hs_vtune_gprof_2015.axe", pytest.approx(16_945_000_000, rel=0.001)),
    ],
)
def test_self_costs_add_up_to_the_total(sonde, samples, name, total):
    assert sum(column(sonde, samples / name, "self").values()) == total
    assert "skipped" not in sonde.run("export", samples / name, "-f", "folded").stderr


def test_gprof_gives_the_calls_and_times_of_its_flat_profile(sonde, samples):
    path = samples / "gprof2dot/gnu1.prof"
    rows = sonde.rows(path)
    flat = re.findall(
        r"^ *[\d.]+ +[\d.]+ +([\d.]+) +(\d+) +[\d.]+ +[\d.]+ +(\w+)$", path.read_text(), re.M
    )
    recursive = dict(map(reversed, re.findall(r"\d\+(\d+) +(\w+) \[", path.read_text())))
    assert len(flat) > 100
    for seconds, calls, name in flat:
        assert rows[name]["self"] == round(float(seconds) * 1e9), name
        assert rows[name]["calls"] == int(calls) + int(recursive.get(name, 0)), name


@pytest.mark.parametrize(("name", "metric"), [("cpu", "cpu"), ("heap", "inuse_space")])
def test_gperftools_gives_the_stacks_that_pprof_does(sonde, samples, name, metric):
    answer = (samples / "pprof" / f"cppbench.{name}.string").read_text()
    ranges = re.findall(r"^(\d+): (0x\w+)/\w+/(0x\w+) (\S+)", answer, re.M)
    bases = {
        n: (path.split("/")[-1], int(start, 16) - int(at, 16)) for n, start, at, path in ranges
    }
    names = {
        number: f"{bases[mapping][0]}+{int(address, 16) - bases[mapping][1]:#x}"
        for number, address, mapping in re.findall(r"^ +(\d+): (0x\w+) M=(\d+)", answer, re.M)
    }
    theirs = Counter()
    for weight, stack in re.findall(r"^ +\d+ +(\d+): ([\d ]+)$", answer, re.M):
        theirs[tuple(names[number] for number in reversed(stack.split()))] += int(weight)
    ours = sonde.stacks(samples / "pprof" / f"cppbench.{name}", "--metric", metric)
    assert dict(ours) == pytest.approx(dict(theirs), rel=1e-5)


@pytest.mark.parametrize(
    "name", ["inferno/no-events.txt", "gprof2dot/empty.callgrind", "gprof2dot/issue88.prof"]
)
def test_a_file_with_nothing_in_it_is_an_error(sonde, samples, name):
    assert re.search(
        "is empty|holds no samples", sonde.run("report", samples / name, status=2).stderr
    )
