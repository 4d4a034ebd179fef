"""`report` and `info` on profiles whose every figure is known."""

import re

import pytest

from support.folded import write_folded
from support.tmux import Terminal

pytestmark = pytest.mark.sanitize

RECURSIVE = {"main;f;f;f": 10, "main;f;g;f;g": 10}
WIDE = {f"main;space::Class{n}<int, long>::method_with_a_long_name(int)": n for n in range(1, 60)}

CALL_GRAPH = """events: Ir
fl=a.c
fn=main
1 100
cfn=cheap
calls=1 10
2 150
cfn=costly
calls=1 20
3 950
cfn=ping
calls=1 40
4 800
fn=cheap
10 50
cfn=shared
calls=7 30
11 100
fn=costly
20 50
cfn=shared
calls=7 30
21 900
fn=shared
30 1000
fn=ping
40 300
cfn=pong
calls=5 50
41 2000
fn=pong
50 500
cfn=ping
calls=4 40
51 1500
"""


def costs(rows):
    return {row["name"]: row["total"] for row in rows}


def test_three_of_ten_has_its_interval_and_speed_up(sonde):
    profile = write_folded(sonde, {"main;part": 3, "main;rest": 7})
    rows = sonde.rows(profile)
    figures = [rows["part"][key] for key in ("share", "share_low", "share_high", "speedup")]
    assert figures == pytest.approx([0.3, 0.10926, 0.60974, 1 / 0.7], abs=1e-5)
    assert rows["main"]["speedup"] is None
    assert rows["part"]["calls"] is None
    text = sonde.run("report", profile).stdout
    assert "30.0% (10.9 to 61.0%), speed-up without it 1.4× (1.1 to 2.6×)" in text
    assert "Too few samples (10)" in text


def test_recursion_counts_once_in_every_view(sonde):
    profile = write_folded(sonde, RECURSIVE)
    for grouping in ("function", "line"):
        rows = sonde.json("report", profile, "--by", grouping)["rows"]
        assert costs(rows) == {"main": 20, "f": 20, "g": 10}
    for grouping in ("file", "module", "thread", "process"):
        assert costs(sonde.json("report", profile, "--by", grouping)["rows"]) == {"[unknown]": 20}
    (match,) = sonde.json("report", profile, "--callers", "f")["matches"]
    assert costs(match["callers"]) == {"main": 20, "f": 10, "g": 10}
    assert costs(match["callees"]) == {"f": 10, "g": 10}
    assert max(node["total"] for node in sonde.json("report", profile, "--tree")["tree"]) == 20
    (function,) = sonde.json("annotate", "f", profile)["functions"]
    assert [line["total"] for line in function["lines"]] == [20]
    rows = sonde.json("diff", profile, profile)["rows"]
    assert {row["name"]: row["new_total"] for row in rows} == {"main": 20, "f": 20, "g": 10}


def test_rows_are_sorted_and_limited(sonde):
    profile = write_folded(sonde, {"main;a;b": 50, "main;a": 20, "main;c": 30})
    assert list(sonde.rows(profile)) == ["b", "c", "a", "main"]
    assert list(sonde.rows(profile, "--sort", "total", "-n", "1")) == ["main", "a", "b", "c"]
    assert "3 more rows" in sonde.run("report", profile, "-n", "1").stdout


def test_the_tree_nests_calls_costliest_first(sonde):
    profile = write_folded(sonde, {"main;b": 300, "main;a;x": 600, "main;a;y": 99, "main;tiny": 1})
    lines = sonde.run("report", profile, "--tree").stdout.splitlines()
    start = lines[2].index("Function")
    assert [line[start:] for line in lines[3:8]] == ["main", "├ a", "│ ├ x", "│ └ y", "└ b"]
    assert "hidden" in lines[8]


def test_a_filter_says_how_much_it_kept(sonde):
    profile = write_folded(sonde, {"main;a;b": 250, "main;c": 750})
    assert "keep 25.0% of the profile" in sonde.run("report", profile, "--focus", "b").stdout
    report = sonde.json("report", profile, "--ignore", "b", "--hide", "c")
    assert (report["total"], report["unfiltered_total"]) == (750, 1000)
    assert [(row["name"], row["self"]) for row in report["rows"]] == [("main", 750)]


def test_overloads_stay_apart_and_full_names_come_back(sonde):
    template = "void ns::run<std::pair<int, int> >(std::pair<int, int> const&)"
    profile = write_folded(sonde, {"draw(int)": 3, "draw(double)": 2, template: 1})
    assert list(sonde.rows(profile)) == ["draw(int)", "draw(double)", "ns::run<>"]
    assert template in sonde.rows(profile, "--full-names")
    for name in (template, "ns::run<>", "ns::run"):
        assert len(sonde.json("report", profile, "--callers", name)["matches"]) == 1


def test_filters_take_names_as_reports_show_them(sonde):
    names = ["void ns::run<int>(int)", "sum(long)", "main.(*Tree).Add", "Grid::operator[](int)"]
    profile = write_folded(sonde, {f"main;{name}": 10 for name in names})
    for shown in ("ns::run<>", "^sum$", "main.(*Tree).Add", "Grid::operator[]"):
        assert sonde.json("report", profile, "--focus", shown)["total"] == 10
        assert sonde.json("report", profile, "--ignore", shown)["total"] == 30
        assert sonde.rows(profile, "--hide", shown)["main"]["self"] == 10


def test_cut_stacks_and_missing_symbols_are_warned_of(sonde):
    profile = write_folded(sonde, {"[truncated];f": 200, "main;app+0x1234": 300, "main": 500})
    cut, unnamed = sonde.json("report", profile)["warnings"]
    assert "20.0%" in cut and "[truncated]" in cut
    assert "30.0%" in unnamed and "--debug-dir" in unnamed


def test_a_heap_metric_with_no_line_to_list_still_gives_its_total(sonde):
    (sonde.folder / "bare.txt").write_text("app 7 1.0: 5 cycles:\n\napp 7 1.1: 3 churn:\n\n")
    assert "3 churn in 1 sample (--metric churn)" in sonde.run("report", "bare.txt").stdout


def test_a_call_graph_keeps_its_exact_costs_and_marks_cycles(sonde):
    profile = sonde.folder / "callgrind.out"
    profile.write_text(CALL_GRAPH)
    rows = sonde.rows(profile)
    exact = {"main": 2000, "cheap": 150, "costly": 950, "shared": 1000}
    assert {name: rows[name]["total"] for name in exact} == exact
    assert (rows["shared"]["calls"], rows["shared"]["share_low"]) == (14, None)
    assert rows["ping"]["cycle"] == rows["pong"]["cycle"]
    assert 500 <= rows["pong"]["total"] <= 800
    (match,) = sonde.json("report", profile, "--callers", "shared")["matches"]
    assert costs(match["callers"]) == {"costly": 900, "cheap": 100}
    text = sonde.run("report", profile, "--tree").stdout
    assert "estimates" in text and "interval" not in text
    assert "7×" in sonde.run("export", profile, "-f", "dot").stdout


@pytest.mark.parametrize("view", [[], ["--tree"], ["--callers", "main"], ["--by", "line"]])
def test_every_view_fits_the_width(sonde, view):
    profile = write_folded(sonde, WIDE)
    for width in (40, 60, 80, 120):
        text = sonde.run("report", profile, *view, "--width", width).stdout
        assert max(map(len, text.splitlines())) <= width
        assert "\x1b" not in text


def test_a_terminal_gets_colour_and_a_pager(sonde):
    write_folded(sonde, WIDE)
    script = (
        "export PAGER='cat > paged'; $sonde report profile.folded -n 0; "
        "NO_COLOR=1 PAGER='cat > plain' $sonde report profile.folded -n 0; "
        "$sonde report profile.folded --by function -n 2; echo finished"
    )
    screen = Terminal(sonde, script, columns=70).wait_for("finished")
    assert "58 more rows" in screen
    paged, plain = ((sonde.folder / name).read_text() for name in ("paged", "plain"))
    assert "\x1b[" in paged
    assert re.sub(r"\x1b\[\d+m", "", paged) == plain
    assert 60 < max(map(len, plain.splitlines())) <= 70


@pytest.mark.parametrize(
    ("words", "cause", "available"),
    [
        (["report", "--callers", "a("], "regular expression", "parse"),
        (["report", "--focus", "a("], "regular expression", "grep -E"),
        (["report", "--callers", "absent"], "absent", "parse"),
        (["report", "--focus", "absent"], "absent", "parse"),
        (["annotate", "absent"], "absent", "parse"),
        (["report", "--metric", "cycles"], "cycles", "samples"),
        (["report", "--by", "colour"], "colour", "module"),
        (["report", "--by", "label:tenant"], "tenant", "no labels"),
        (["report", "--ignore", "main"], "pass the filters", "sonde info"),
        (["export", "-f", "dot", "--root", "absent"], "absent", "parse"),
        (["annotate", "--asm", "parse"], "cannot disassemble parse", "addresses"),
    ],
)
def test_a_mistake_is_told_what_there_is(sonde, words, cause, available):
    result = sonde.run(*words, write_folded(sonde, {"main;parse": 5}), status=2)
    assert cause in result.stderr and available in result.stderr
    assert result.stdout == ""


def test_profiles_of_different_things_are_not_merged_or_compared(sonde):
    counts = write_folded(sonde, {"main": 5})
    sonde.run("export", counts, "--unit", "bytes", "-o", "bytes.sonde")
    metric = sonde.json("info", "bytes.sonde")["metric"]
    for command in ("report", "diff"):
        message = sonde.run(command, counts, "bytes.sonde", status=2).stderr
        assert "samples" in message and metric in message


def test_info_lists_what_a_foreign_file_holds(sonde):
    info = sonde.json("info", write_folded(sonde, RECURSIVE))
    assert (info["format"], info["total"], info["whole_share"]) == ("folded", 20, None)
    assert [metric["name"] for metric in info["metrics"]] == ["samples"]
