"""Graphs, pages and exports past their stated limits, each under a cap on memory and time."""

import base64
import json
import random
import re

import pytest

from support.folded import write_folded
from support.formats import page_header, saved

MIB = 1 << 20


def test_the_call_graph_keeps_100_functions_and_about_twice_the_edges(sonde):
    stacks = {f"f{caller};g{callee}": 1 for caller in range(150) for callee in range(150)}
    flags = ("-f", "dot", "--node-share", 0, "--edge-share", 0)
    source = sonde.capped().run("export", write_folded(sonde, stacks), *flags).stdout
    assert len(re.findall(r'label="[fg]\d+\\n', source)) == 100
    assert source.count(" -> ") <= 300


def test_the_flame_graph_leaves_out_slivers_and_cuts_thin_towers(sonde):
    tower = ";".join(f"floor{number}" for number in range(1, 100_000))
    stacks = {"wide": 98_000, "visible": 21, "sliver": 19, tower: 900, "rest": 1060}
    svg = sonde.capped().run("export", write_folded(sonde, stacks), "-f", "svg").stdout
    assert ("visible" in svg, "sliver" in svg) == (True, False)
    assert max(map(int, re.findall(r"floor(\d+)", svg))) == 40
    assert "thin towers are cut short" in svg


@pytest.mark.parametrize(
    ("content", "most"),
    [
        ("main 1000000000000\n", 2_000_000),
        ("events: Ir\nfn=main\n1 1000000000000\n", 100_000),
    ],
)
def test_the_firefox_format_has_a_bounded_number_of_samples(sonde, content, most):
    output = sonde.capped().run("export", saved(sonde, content), "-f", "firefox").stdout
    (thread,) = json.loads(output)["threads"]
    assert len(thread["samples"]["data"]) == most


@pytest.mark.parametrize(("samples", "most"), [(20_000, 600), (2_000_001, 100)])
def test_the_page_has_a_bounded_number_of_time_slots(sonde, samples, most):
    times = (1 + number * 590 / samples for number in range(samples))
    path = saved(sonde, "".join(f"app 1 {time:.6f}: cycles: 1 f (/app)\n" for time in times))
    assert sonde.capped(96).stacks(path) == {("f",): samples}  # which adds up close samples
    capped = sonde.capped()
    capped.run("export", path, "-o", "each.sonde")  # which keeps every sample's time
    assert most / 2.5 < page_header(capped, "each.sonde")["slotCount"] <= most


def random_name():
    return base64.b64encode(random.randbytes(3 * MIB // 4))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make_name", "count", "words"),
    [
        (lambda: b"n" * MIB, 1025, "over 1.00 GiB"),
        (random_name, 350, "over 256 MiB once compressed"),
    ],
)
def test_a_page_past_the_limit_is_refused(sonde, make_name, count, words):
    with (sonde.folder / "huge.folded").open("wb") as file:
        file.writelines(b"f%d%s 1\n" % (number, make_name()) for number in range(count))
    older = saved(sonde, "older", "out.html")
    result = sonde.capped(4096, cpu_seconds=120).run("export", "huge.folded", "-o", older, status=2)
    assert f"too large for a browser: its data is {words}" in result.stderr
    assert older.read_text() == "older"
