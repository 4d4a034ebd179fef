"""Each reader on small files whose right answer can be added up by hand."""

import gzip

import pytest

from support.formats import SEEDS, column, folded_of, message, pprof_of, saved, totals, zstd

pytestmark = pytest.mark.sanitize

STACKS = {
    "folded/plain.txt": {
        "main;parse;read_token": 3,
        "main;parse": 2,
        "main;spawn;worker 7": 4,
        "main;write;vfs_write_[k]": 1,
    },
    "perf_script/two-events.txt": {
        "main;app::run();leaf": 1000,
        "main;libc.so.6+0x1234;vfs_read_[k]": 1,
    },
    "callgrind/recursion.txt": {
        "main": 10,
        "main;even": 40,
        "main;even;odd": 30,
        "main;even;odd;memcpy": 20,
    },
    "gprof/report.txt": {
        "main": 10,
        "main;even": 50,
        "main;even;odd": 20,
        "[unknown caller];on_signal(int)": 15,
        "[unknown caller];mcount": 5,
    },
    "dtrace/stacks.txt": {"main;read;copyout": 3, "main;0x7f0010;app+0x4010": 12},
    "backtrace/gdb.txt": {
        "[truncated];[unknown];<signal handler called>;Pool<void (int)>::run;relax": 1,
        "main;(anonymous namespace)::join(int);wait_here": 1,
    },
    "gperftools_heap/exact.txt": {"my app+0x1200;my app+0x1010": 100, "my app+0x1200": 200},
}
MORE_STACKS = {
    "perf_script/bare.txt": {"main;leaf": 1, "main": 1},
    "gprof/vtune.txt": {"main": 500_000_000, "main;[Import thunk]": 1_500_000_000},
    "backtrace/sonde.txt": {"[truncated];run;relax": 2, "main": 1},
    "backtrace/eu-stack.txt": {"main;pause": 1},
    "backtrace/pstack.txt": {"main;pause": 1},
    "backtrace/solaris.txt": {"main;pause": 1, "[unknown];read": 1},
    "gperftools_heap/sampled.txt": {"app+0x1010": 524320},
    "gperftools_cpu/little-64": {"app+0x1200;app+0x1010": 5, "app+0x1200;app+0x1020": 2},
    "gperftools_cpu/big-32": {"app+0x1200;app+0x1010": 5, "app+0x1200;app+0x1020": 2},
}


WAYS_OF_SAVING = {
    "as it is": str.encode,
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "a byte order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "comments": lambda text: ("# run 2\n" + text.replace("\n", "\n# note 1\n")).encode(),
    "trailing blanks": lambda text: text.replace("\n", " \t\n").encode(),
    "tabs": lambda text: text.replace("    ", "\t").replace(" 4\n", "\t4\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "zstd": lambda text: zstd(text.encode()),
}


@pytest.mark.parametrize("name", STACKS)
def test_a_text_reads_the_same_however_it_was_saved(sonde, name):
    text = (SEEDS / name).read_text()
    expected = sorted(f"{stack} {count}" for stack, count in STACKS[name].items())
    for way, save in WAYS_OF_SAVING.items():
        result = sonde.run("export", "-", "-f", "folded", input=save(text), text=False)
        assert sorted(result.stdout.decode().splitlines()) == expected, way
        assert b"skipped" not in result.stderr, way


@pytest.mark.parametrize("name", MORE_STACKS)
def test_each_dialect_gives_its_stacks(sonde, name):
    assert folded_of(sonde, SEEDS / name) == MORE_STACKS[name]


@pytest.mark.parametrize("name", ["backtrace/gdb.txt", "gprof/report.txt"])
def test_colours_and_no_break_spaces_of_pasted_text_are_dropped(sonde, name):
    text = (SEEDS / name).read_text().replace("  ", " \xa0").replace("main", "\x1b[33mmain\x1b[m")
    assert folded_of(sonde, saved(sonde, text)) == STACKS[name]


FRAMES = "              libc`read+0xa\n              app`main+0x40\n"
HISTOGRAM = """\
           value  ------------- Distribution ------------- count
             512 |                                         0
            1024 |@@@@@@@@@@@@@@@@@@@@@@@@@@@              2
            2048 |@@@@@@@@@@@@@                            1
"""
AGGREGATIONS = {
    "a key before": (f"  sh\n{FRAMES}                3\n", "sh;main;read"),
    "a key after": (f"{FRAMES}  sh                    3\n", "sh;main;read"),
    "a key on its own line": (f"{FRAMES}sh\n3\n", "sh;main;read"),
    "titles": (f"Tracing.\nStacks:\n  sh\n{FRAMES}                3\n", "sh;main;read"),
    "a trimmed start": (f"{FRAMES.lstrip()}                3\n", "main;read"),
    "a histogram": (FRAMES + HISTOGRAM, "main;read"),
}


@pytest.mark.parametrize("case", AGGREGATIONS)
def test_each_layout_of_a_dtrace_aggregation_gives_its_stack(sonde, case):
    text, stack = AGGREGATIONS[case]
    assert folded_of(sonde, saved(sonde, f"{text}\n{text}")) == {stack: 6}


def test_files_with_byte_order_marks_can_be_put_end_to_end(sonde):
    assert folded_of(sonde, saved(sonde, "\ufeffmain;f 2\n" * 2)) == {"main;f": 4}


def test_gprofs_entries_with_an_index_that_it_cuts_short_are_kept(sonde):
    text = """\
index % time    self  children    called     name
                0.25    0.00       2/2           main [100001]
[10000 100.0    0.25    0.00       2         work [100000]
-----------------------------------------------
                                                 <spontaneous>
[10000 100.0    0.00    0.25                 main [100001]
                0.25    0.00       2/2           work [100000]
"""
    assert folded_of(sonde, saved(sonde, text)) == {"main;work": 250_000_000}


def test_fractional_counts_keep_their_shares(sonde):
    path = SEEDS / "folded/fractions.txt"
    assert sonde.run("export", path, "-f", "folded").stdout == "main;a 0.25\nmain;b() 1.5\n"
    assert totals(sonde, path, "--unit", "ms")["cpu"][0] == 1_750_000
    whole = saved(sonde, "main;a 3.0\nmain;b 1e1\n")
    assert totals(sonde, whole) == {"samples": (13, 13)}


def test_a_semicolon_in_a_name_does_not_split_its_frame(sonde):
    path = saved(sonde, "app 1 1.0: cycles:\n\t10 <[u8; 4] as Hash>::hash (/app)\n")
    assert folded_of(sonde, path) == {"<[u8: 4] as Hash>::hash": 1}


def test_periods_weigh_samples_and_events_stay_apart(sonde):
    path = SEEDS / "perf_script/two-events.txt"
    assert totals(sonde, path) == {"cycles": (1001, 2), "page-faults": (7, 1), "samples": (2, 2)}
    assert set(folded_of(sonde, path, "--metric", "samples").values()) == {1}
    faults = ("--metric", "page-faults")
    assert folded_of(sonde, path, *faults, "--lines") == {"main (app.c:40);helper (app.c:12)": 7}
    assert folded_of(sonde, path, *faults, "--no-inline") == {"main": 7}
    assert sonde.rows(path)["leaf"]["module"].endswith("bin (deleted)")


def test_user_and_kernel_counts_of_one_event_stay_apart(sonde):
    events = enumerate(["cycles:u", "cycles:k", "cycles:u"])
    path = saved(sonde, "".join(f"a 1 1.{i}: 5 {event}: 10 f (/a)\n" for i, event in events))
    assert totals(sonde, path) == {"cycles:u": (10, 2), "cycles:k": (5, 1), "samples": (2, 2)}


@pytest.mark.parametrize("comm", ["[io 0]", "worker 7", "dd", "kworker/0:1", "a: b"])
def test_headers_are_found_by_their_numbers(sonde, comm):
    fields = {
        "  123 [002]  55.000001:        900 cycles: ": 900,
        " 100/123   55.000001:        900 cycles:ppp: ": 900,
        "   123 55,000001: cycles: ": 1,
        "   123 [002]        900 cycles: ": 900,
        "   123        900 cycles: ": 900,
        "   123 cycles: ": 1,
        "   123 [002] 55.000001: sched:sched_switch: prev_comm=a ==> next_prio=120": 1,
    }
    for header, weight in fields.items():
        path = saved(sonde, f"{comm}{header}\n\t10 leaf (/app)\n\t20 main (/app)\n\n" * 2)
        [(stack, count)] = sonde.stacks(path, "--per-thread").items()
        assert (stack[1:], count) == ((f"{comm} (123)", "main", "leaf"), 2 * weight), header


def test_a_long_text_keeps_its_totals_and_its_times(sonde):
    count = 300_000
    text = "".join(
        f"a 1 {i / 1000:.3f}: 3 cycles: 10 f{i * 2 // count} (/a)\n" for i in range(count)
    )
    path = saved(sonde, text)
    assert folded_of(sonde, path) == {"f0": 3 * count // 2, "f1": 3 * count // 2}
    assert folded_of(sonde, path, "--time", "149999ms..150002ms") == {"f0": 3, "f1": 6}


def test_a_call_graph_keeps_its_costs_and_counts_and_says_what_is_estimated(sonde):
    path = SEEDS / "callgrind/recursion.txt"
    assert column(sonde, path, "calls") == {"even": 6, "odd": 6, "memcpy": 6}
    assert column(sonde, path, "self", "--metric", "Dr") == {
        "main": 1,
        "even": 4,
        "odd": 3,
        "memcpy": 2,
    }
    assert folded_of(sonde, path, "--lines")["main (inline.h:3);even (app.c:20)"] == 40
    assert "estimate" in sonde.run("export", path, "-f", "folded").stderr
    assert "estimate" in sonde.run("export", path, "-f", "svg").stdout
    sonde.run("export", path, "-o", "again.callgrind")
    assert column(sonde, "again.callgrind", "calls") == column(sonde, path, "calls")
    assert column(sonde, "again.callgrind", "total") == column(sonde, path, "total")


def test_a_graph_that_is_all_one_cycle_hangs_under_an_unknown_caller(sonde):
    text = "events: Ir\nfn=b\n1 4\ncfn=a\ncalls=1 1\n1 5\nfn=a\n1 6\ncfn=b\ncalls=2 1\n1 9\n"
    assert folded_of(sonde, saved(sonde, text)) == {
        "[unknown caller];a": 6,
        "[unknown caller];a;b": 4,
    }


def test_each_caller_of_a_cycle_keeps_its_cost_in_the_estimated_stacks(sonde):
    text = (
        "events: Ir\nfn=main\ncfn=x\ncalls=1\n1 60\ncfn=y\ncalls=1\n1 40\n"
        "fn=x\ncfn=a\ncalls=1\n1 60\nfn=y\ncfn=b\ncalls=1\n1 40\n"
        "fn=a\n1 90\ncfn=b\ncalls=1\n1 5\nfn=b\n1 10\ncfn=a\ncalls=1\n1 35\n"
    )
    expected = {"main;x;a": 60, "main;y;b": 10, "main;y;b;a": 30}
    assert folded_of(sonde, saved(sonde, text)) == expected


def test_a_graph_with_countless_paths_keeps_its_self_costs(sonde):
    layers, leaf_cost = 60, 2**40
    text = "events: Ir\nfn=main\n"
    for layer in range(layers):
        calls = "".join(
            f"cfn={side}{layer}\ncalls=1 1\n1 {leaf_cost // (2 if layer else 1)}\n" for side in "ab"
        )
        text += "".join(f"fn={side}{layer - 1}\n{calls}" for side in "ab") if layer else calls
    text += "".join(f"fn={side}{layers - 1}\n1 {leaf_cost}\n" for side in "ab")
    rows = sonde.rows(saved(sonde, text))
    assert rows["a59"]["self"] == rows["a30"]["total"] == rows["main"]["total"] / 2 == leaf_cost


def test_functions_of_one_name_in_two_files_stay_apart(sonde):
    text = "events: Ir\nfl=a.c\nfn=helper\n1 4\nfl=b.c\nfn=helper\n1 6\n"
    rows = sonde.json("report", saved(sonde, text))["rows"]
    assert sorted(row["self"] for row in rows if row["name"] == "helper") == [4, 6]


def test_gprof_counts_calls_within_a_cycle(sonde):
    assert column(sonde, SEEDS / "gprof/report.txt", "calls") == {"even": 4, "odd": 3}


def test_backtraces_keep_threads_lines_and_inlining(sonde):
    path = SEEDS / "backtrace/gdb.txt"
    [stack] = sonde.stacks(path, "--thread", "io 0", "--lines", "--no-inline")
    assert stack[-1] == "Pool<void (int)>::run (app.cpp:20)"
    shared = sonde.stacks(SEEDS / "backtrace/sonde.txt", "--per-thread")
    assert {stack[:2] for stack in shared} == {
        ("app (11)", thread) for thread in ("app (11)", "io (12)", "io (13)")
    }


def test_a_heap_profile_answers_to_both_tools_names(sonde):
    path = SEEDS / "gperftools_heap/exact.txt"
    for names, total in (("alloc_space allocated", 700), ("alloc_objects allocations", 5)):
        for name in names.split():
            assert sonde.json("report", path, "--metric", name)["total"] == total


@pytest.mark.parametrize("name", ["file", "pipe", "compressed"])
def test_perf_data_reads_alike_in_each_container(sonde, name):
    path = SEEDS / "perf_data" / name
    assert totals(sonde, path) == {"cpu": (2000, 2), "page-faults": (3, 1), "samples": (2, 2)}
    assert sonde.json("info", path)["lost_samples"] == 4
    assert "app+0x1200;app+0x1010;[kernel]+0xffffffff80000000_[k]" in folded_of(sonde, path)


def test_pprof_times_become_nanoseconds_and_negative_values_are_told_of(sonde):
    rows = (message((1, 1), (2, 2), (2, delay)) for delay in (5, -1))
    path = saved(sonde, pprof_of(*rows, types=((1, 2), (4, 5))))
    assert totals(sonde, path)["delay"] == (5000, 2)
    assert "1 negative value" in sonde.run("export", path, "-f", "folded").stderr
