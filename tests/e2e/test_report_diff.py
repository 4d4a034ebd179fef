"""`diff`. Its rate of false alarms is checked by the simulation among the unit tests."""

from xml.etree import ElementTree

import pytest

from support.folded import write_folded

pytestmark = pytest.mark.sanitize

SVG = "{http://www.w3.org/2000/svg}"


def one_run(sonde, name, parse, other=5000):
    return write_folded(sonde, {"main;parse": parse, "main;other": other}, name)


def folder_of_runs(sonde, name, costs):
    for number, cost in enumerate(costs):
        write_folded(sonde, {"main;parse": cost}, f"{name}/{number}.folded")
    return name


def test_only_a_change_beyond_the_noise_is_marked(sonde):
    base, new = one_run(sonde, "base", 5000), one_run(sonde, "new", 2500, other=5050)
    diff = sonde.json("diff", base, new)
    rows = {row["name"]: row for row in diff["rows"]}
    assert diff["speedup"] == pytest.approx(10000 / 7550)
    assert diff["speedup_low"] < diff["speedup"] < diff["speedup_high"]
    assert (rows["parse"]["change"], rows["parse"]["significant"]) == (-2500, True)
    assert (rows["other"]["change"], rows["other"]["significant"]) == (50, False)
    assert rows["other"]["base_share"] == 0.5 < rows["other"]["new_share"]
    text = sonde.run("diff", base, new).stdout
    assert "speed-up 1.32×" in text and "-2,500*" in text and "+50*" not in text


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [(1000, 1300, 1), (10000, 10500, 0), (10000, 10000, 0), (13000, 10000, 0), (10, 14, 0)],
)
def test_fail_over_needs_growth_that_is_both_large_and_sure(sonde, before, after, status):
    base, new = one_run(sonde, "base", before, 1), one_run(sonde, "new", after, 1)
    result = sonde.run("diff", base, new, "--fail-over", "10%", status=status)
    assert ("grew by more than 10%" in result.stderr) == bool(status)
    assert ("may have grown" in result.stderr) == (before == 10)


def test_fail_over_looks_at_the_focused_part(sonde):
    base, new = one_run(sonde, "base", 1000, 90000), one_run(sonde, "new", 2000, 90000)
    assert not sonde.json("diff", base, new, "--fail-over", "10")["failed"]
    assert sonde.json("diff", base, new, "--fail-over", "10", "--focus", "parse", status=1)[
        "failed"
    ]


def test_a_focused_function_may_be_new_or_gone(sonde):
    without, having = write_folded(sonde, {"main": 900}, "without"), one_run(sonde, "having", 500)
    flags = ["--focus", "parse", "--fail-over", "10%"]
    assert "gone" in sonde.run("diff", having, without, *flags).stdout
    assert "new" in sonde.run("diff", without, having, *flags, status=1).stdout
    assert "parse" in sonde.run("diff", without, without, *flags, status=2).stderr


def test_folders_of_runs_are_judged_by_their_spread(sonde):
    steady = folder_of_runs(sonde, "steady", [99000, 100000, 101000])
    slower = folder_of_runs(sonde, "slower", [119000, 120000, 121000, 120000])
    erratic = folder_of_runs(sonde, "erratic", [80000, 120000, 160000])
    write_folded(sonde, {"main;parse": 1}, "steady/0.folded.old")
    diff = sonde.json("diff", steady, slower, "--fail-over", "10%", status=1)
    assert (diff["base"]["runs"], diff["new"]["runs"]) == (3, 4)
    assert diff["growth"] == pytest.approx(0.2)
    diff = sonde.json("diff", steady, erratic, "--fail-over", "10%")
    assert diff["growth"] == pytest.approx(0.2)
    assert not diff["significant"] and not any(row["significant"] for row in diff["rows"])


def test_an_empty_folder_is_an_error(sonde):
    (sonde.folder / "empty").mkdir()
    result = sonde.run("diff", one_run(sonde, "base", 1), "empty", status=2)
    assert "holds no profiles" in result.stderr


def test_a_function_matches_its_inlined_self_but_not_its_overload(sonde):
    base = write_folded(sonde, {"sum(long)": 100, "draw(int)": 100}, "base")
    new = write_folded(sonde, {"sum": 100, "draw(double)": 100}, "new")
    changes = {row["name"]: row["change"] for row in sonde.json("diff", base, new)["rows"]}
    assert changes == {"sum": 0, "draw(int)": -100, "draw(double)": 100}


def test_the_flame_graph_colours_what_changed(sonde):
    base = write_folded(sonde, {"main;grew": 500, "main;same": 1000, "main;gone": 900}, "base")
    new = write_folded(sonde, {"main;grew": 1500, "main;same": 1010}, "new")
    assert "Change" in sonde.run("diff", base, new, "-o", "diff.svg").stdout
    redness = {}
    for box in ElementTree.parse(sonde.folder / "diff.svg").iter(f"{SVG}g"):
        red, _, blue = bytes.fromhex(box.find(f"{SVG}rect").get("fill")[1:])
        redness[box.find(f"{SVG}title").text.split()[0]] = red - blue
    assert redness["grew"] > 50 and redness["gone"] < -50 and abs(redness["same"]) < 10
    assert "<html" in sonde.run("diff", base, new, "-f", "html").stdout
    assert "svg" in sonde.run("diff", base, new, "-f", "dot", status=2).stderr
