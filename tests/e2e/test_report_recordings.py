"""`report`, `annotate`, `info` and `diff` on recordings of programs of a known shape."""

import os
import re
import shutil
from types import SimpleNamespace

import pytest

from support.needs import need_tools
from support.sources import PROGRAMS, marked_line
from support.truth import share_tolerance

STOLEN_SHARE = 0.05


def assert_near(share, truth, report):
    """Time stolen from a virtual machine is sampled, but the program's clock may miss it."""
    assert abs(share - truth) <= share_tolerance(truth, report["samples"]) + STOLEN_SHARE


def build_annotated(sonde, *flags, source=None, name="annotated"):
    need_tools("gcc")
    source = source or shutil.copy(PROGRAMS / "annotated.c", sonde.folder)
    sonde.execute("gcc", "-O2", "-g", f"-I{PROGRAMS}", *flags, source, "-o", name)
    return f"./{name}"


@pytest.fixture(scope="module")
def annotated(module_sonde):
    program = build_annotated(module_sonde)
    result = module_sonde.run("record", "-o", "run.sonde", "--", program)
    times = [float(word) for word in result.stdout.split()]
    shares = dict(zip(("inlined", "called", "cold"), (t / sum(times) for t in times), strict=True))
    return SimpleNamespace(sonde=module_sonde, shares=shares, summary=result.stderr)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_loop_and_the_shuffle_are_where_to_look(sonde, program, level):
    source = "sum_and_shuffle.cpp"
    result = sonde.run("record", "--", program(source, level))
    summing, shuffling = (float(word) for word in result.stdout.split()[:2])
    report = sonde.json("report")
    shuffle, loop = sorted(report["where_to_look"][:2], key=lambda spot: spot["name"])
    assert loop["line"] in (marked_line(source, "head"), marked_line(source, "body"))
    assert shuffle["line"] == marked_line(source, "shuffle")
    assert "std::shuffle(" in shuffle["source"]
    assert [step["name"] for step in shuffle["path"]] == ["main", "play", "mix"]
    assert_near(loop["share"], summing / (summing + shuffling), report)
    assert_near(shuffle["share"], shuffling / (summing + shuffling), report)
    text = sonde.run("report").stdout
    assert text.index("Where to look") < text.index("std::shuffle(") < text.index("Function")


def test_record_ends_with_the_top_functions_and_the_accounting(annotated):
    for words in ("spin", "of stacks are whole", "samples lost", "charged", "sonde report"):
        assert words in annotated.summary


def test_rows_by_line_file_module_and_thread(annotated):
    def rows(grouping):
        return annotated.sonde.json("report", "run.sonde", "--by", grouping)["rows"]

    report = annotated.sonde.json("report", "run.sonde")
    lines = {row["line"]: row for row in rows("line") if row["name"] == "host"}
    for part, share in annotated.shares.items():
        assert_near(lines[marked_line("annotated.c", part)]["share"], share, report)
    assert rows("file")[0]["file"].endswith("spin.h")
    assert rows("module")[0]["name"] == "annotated"
    for grouping in ("thread", "process"):
        assert rows(grouping)[0]["name"] == "annotated" and rows(grouping)[0]["pid"] > 0


def test_annotate_tells_inlined_code_from_calls(annotated):
    result = annotated.sonde.json("annotate", "host", "run.sonde")
    lines = {line["line"]: line for line in result["functions"][0]["lines"]}
    for part, inlined in (("inlined", True), ("called", False)):
        line = lines[marked_line("annotated.c", part)]
        assert line["source"].endswith(f"// line: {part}")
        assert (line["callees"][0]["name"], line["callees"][0]["inlined"]) == (
            f"{part}_part",
            inlined,
        )
        assert_near(line["share"], annotated.shares[part], result)
    text = annotated.sonde.run("annotate", "inlined_part", "run.sonde").stdout
    assert re.search(r"% +\d+ +return spin\(seconds\); // line: inside", text)


def test_the_disassembly_is_that_of_objdump_and_holds_all_the_cost(annotated):
    need_tools("objdump")
    sonde = annotated.sonde
    (function,) = sonde.json("annotate", "called_part", "--asm", "run.sonde")["functions"]
    instructions = function["instructions"]
    listing = sonde.execute("objdump", "--no-show-raw-insn", "-d", "annotated").stdout
    body = re.search(r"<called_part[\w.]*>:\n(.*?)\n\n", listing, re.S)[1]
    addresses = [int(line.split(":")[0], 16) for line in body.splitlines()]
    assert len(instructions) > 10
    assert [each["address"] for each in instructions] == addresses[: len(instructions)]
    assert sum(each["total"] for each in instructions) == function["total"]
    text = sonde.run("annotate", "host", "--asm", "--all", "run.sonde").stdout
    assert "host.cold:" in text and "<called_part" in text and "// line: inlined" in text


def test_a_cold_part_is_merged_unless_raw_symbols_are_asked_for(annotated):
    report = annotated.sonde.json("report", "run.sonde", "--callers", "host")
    (host,) = report["matches"]
    assert [caller["name"] for caller in host["callers"]] == ["main"]
    raw = annotated.sonde.rows("run.sonde", "--raw-symbols")
    assert raw["host"]["total"] + raw["host.cold"]["total"] == host["total"]
    assert_near(raw["host.cold"]["share"], annotated.shares["cold"], report)


def test_info_gives_the_accounting(annotated):
    info = annotated.sonde.json("info", "run.sonde")
    assert info["command"] == "./annotated"
    assert info["whole_stacks"] + sum(info["truncated"].values()) == info["stacks"] > 0
    assert info["sampled_cpu_ns"] == info["total"] and info["charged_cpu_ns"] > 0
    assert (info["modules"][0]["symbols"], info["modules"][0]["remedy"]) == ("lines", None)
    text = annotated.sonde.run("info", "run.sonde").stdout
    assert ("unwound in the kernel" in text) == (info["engine"] == "bpf")


def test_a_stripped_program_is_told_how_to_get_symbols_and_still_disassembles(sonde):
    profile = sonde.record([build_annotated(sonde, "-s"), "0.2"])
    assert "Lacking symbols: annotated. Build it with -g" in sonde.run("info", profile).stdout
    report = sonde.json("report", profile)
    assert any("Symbols are missing for annotated" in text for text in report["warnings"])
    (function,) = sonde.json("annotate", "--asm", report["rows"][0]["name"], profile)["functions"]
    assert sum(each["self"] for each in function["instructions"]) == function["self"]


def test_a_changed_source_and_a_rebuilt_program_are_noticed(sonde):
    profile = sonde.record([build_annotated(sonde), "0.2"])
    assert "has changed" not in sonde.run("annotate", "host", profile).stdout
    source = sonde.folder / "annotated.c"
    source.write_text("\n\n" + source.read_text().replace("inlined = ", "inlined = 0.5 * "))
    text = sonde.run("annotate", "host", profile).stdout
    assert "annotated.c has changed" in text and "inlined = inlined_part" in text

    os.rename(sonde.folder / "annotated", sonde.folder / "older")
    rebuilt = build_annotated(sonde, "-no-pie", source=source)
    assert "no longer" in sonde.run("annotate", "--asm", "host", profile, status=2).stderr
    sonde.run("annotate", "--asm", "host", profile, "--binary", "older")
    rows = sonde.json("diff", profile, sonde.record([rebuilt, "0.2"]))["rows"]
    (row,) = (row for row in rows if row["name"] == "inlined_part")
    assert row["base_total"] > 0 and row["new_total"] > 0


def test_a_moved_tree_is_found_with_source_dir(sonde):
    profile = sonde.record([build_annotated(sonde), "0.2"], "--no-source")
    (sonde.folder / "moved").mkdir()
    moved = (sonde.folder / "annotated.c").rename(sonde.folder / "moved" / "annotated.c")
    text = sonde.run("annotate", "host", profile).stdout
    assert "--source-dir" in text and "// line: inlined" not in text
    text = sonde.run("annotate", "host", profile, "--source-dir", "moved").stdout
    assert "// line: inlined" in text and "newer" not in text
    later = moved.stat().st_mtime + 3600
    os.utime(moved, (later, later))
    assert "newer" in sonde.run("annotate", "host", profile, "--source-dir", "moved").stdout


def test_an_empty_recording_says_what_to_do(sonde):
    profile = sonde.record(["true"], "--paused")
    assert "--wall" in sonde.run("report", profile, status=2).stderr
    assert sonde.json("report", profile)["rows"] == []
    assert "empty" in sonde.run("diff", profile, profile, "--fail-over", "1", status=2).stderr


def test_waits_show_their_reason(sonde, program):
    profile = sonde.record([program("mixed_costs.c")], "--wall")
    report = sonde.json("report", profile)
    (nap,) = (row for row in report["rows"] if row["name"] == "nap")
    reasons = {wait["reason"]: wait["total"] for wait in report["waits"]}
    assert 0 < nap["waiting"] <= nap["total"] and reasons["sleep"] > 0
    by_label = {n: row["total"] for n, row in sonde.rows(profile, "--by", "label:reason").items()}
    assert by_label == reasons | {"[running]": report["total"] - sum(reasons.values())}
    assert sonde.rows(profile, "--label", "reason=sleep")["nap"]["wait_reason"] == "sleep"
    assert "Waiting: " in sonde.run("report", profile).stdout


def test_heap_figures_have_error_bars_unless_they_are_exact(sonde, program):
    sampled = sonde.record([program("mixed_costs.c")], "--heap")
    exact = sonde.record([program("mixed_costs.c")], "--heap=all")
    churn = sonde.rows(sampled)["churn"]
    assert churn["share_low"] < churn["share"] < churn["share_high"]
    leak = sonde.rows(exact, "--metric", "leaked")["leak"]
    assert (leak["total"], leak["share_low"]) == (10 << 20, None)
    text = sonde.run("report", exact).stdout
    assert "interval" not in text and "Speed-up" not in text
    held, short_lived = text.split("still held at exit")[1].split("short-lived")
    assert "// line: leak" in held and "// line: churn" in short_lived


def test_calls_and_their_cost_are_shown(sonde, program):
    profile = sonde.record([program("mixed_costs.c", "-pg")], "--calls")
    assert sonde.rows(profile)["work"]["calls"] == 10
    assert "Per call" in sonde.run("report", profile, "-n", "0").stdout
    assert "10 calls, " in sonde.run("export", profile, "-f", "dot").stdout
