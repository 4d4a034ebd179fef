"""Damaged input, input past the stated limits, and outputs that cannot be written."""

import gzip
import os
import random
import signal
import struct

import pytest

from support.formats import SEEDS, message, pprof_of, saved, totals, varint, zstd
from support.needs import need_tools

MIB = 1 << 20
TOO_DEEP = 1_000_001
SONDE_HEADER = b"SONDE\x00\x01\x00"
WRITERS = ["folded", "pprof", "callgrind", "speedscope", "firefox"]


def seed(name):
    return (SEEDS / name).read_bytes()


def refusal(sonde, path, *flags, mib=1024):
    """The error for a file, which must come within a cap on memory and CPU time."""
    result = sonde.capped(mib).run("export", path, "-f", "folded", *flags, status=2)
    assert not result.stdout
    assert f"error: {path}: " in result.stderr
    return result.stderr


DAMAGED = {
    "empty": (b"", "it is empty"),
    "noise": (random.Random(1).randbytes(5000), "not a profile in any known format"),
    "prose": (b"Dear all,\nsee page 3\nand more.\n", "line 1 (it does not end in a count"),
    "comments alone": (b"# nothing\n", "holds no samples"),
    "cut gzip": (gzip.compress(seed("folded/plain.txt"))[:-12], "bad gzip data: it is cut short"),
    "cut pprof": (seed("pprof/stacks")[:-3], "damaged or cut short"),
    "pprof's location": (pprof_of(message((1, 9), (2, 1))), "byte 6: location 9 is used but not"),
    "pprof's values": (pprof_of(message((1, 1))), "byte 6: a sample has 0 values for 1"),
    "callgrind's name": (b"events: Ir\nfn=(4)\n1 1\n", "line 2: function (4) has not been named"),
    "perf.data's header": (seed("perf_data/file")[:50], "byte 0: the perf.data header is damaged"),
    "perf.data's record": (b"PERFILE2" + struct.pack("<QQ", 16, 9), "byte 16: a record has the"),
    "gmon.out alone": (seed("gmon/small"), "--binary FILE"),
}


@pytest.mark.parametrize("case", DAMAGED)
def test_an_error_names_the_file_the_place_and_the_cause(sonde, case):
    content, words = DAMAGED[case]
    assert words in refusal(sonde, saved(sonde, content))


@pytest.mark.parametrize("command", [["report"], ["symbolize", "-o", "named.sonde"]])
def test_a_missing_binary_is_an_error_even_if_the_format_needs_none(sonde, command):
    result = sonde.run(*command, saved(sonde, "a 1"), "--binary", "gone", status=2)
    assert "--binary: cannot open gone" in result.stderr


def test_skipped_lines_are_counted_and_named(sonde):
    path = saved(sonde, "a;b 1\nno count\na;b 2\na;c -1\na;c 1,5\n")
    result = sonde.run("export", path, "-f", "folded")
    assert result.stdout == "a;b 3\n"
    assert f"{path}: skipped 3 lines: line 2 (" in result.stderr
    assert "line 4, line 5" in result.stderr


@pytest.mark.parametrize(
    ("name", "cut"), [("perf_data/pipe", 20), ("gperftools_cpu/little-64", 160)]
)
def test_a_cut_recording_keeps_its_start_and_says_so(sonde, name, cut):
    path = saved(sonde, seed(name)[:-cut])
    assert totals(sonde, path)["samples"][0] > 0
    assert "cut short at byte" in sonde.run("export", path, "-f", "folded").stderr


def test_callgrind_costs_that_miss_the_stated_total_are_told_of(sonde):
    path = saved(sonde, seed("callgrind/recursion.txt").replace(b"totals: 100", b"totals: 120"))
    assert "total of 120, but its costs add up to 100" in sonde.run("report", path).stdout.replace(
        "\n", " "
    )


def chain_of_calls(depth):
    calls = "".join(f"fn={i}\ncfn={i + 1}\ncalls=1\n1 1\n" for i in range(depth))
    return f"events: Ir\n{calls}fn={depth}\n1 1\n".encode()


def swelling_perf_data(noise=b""):
    """Its records expand to 625 MiB."""
    record = struct.Struct("<IHH65520s")
    packed = zstd(record.pack(200, 0, 65528, noise) + record.pack(200, 0, 65528, b"") * 1999) * 5
    parts = (packed[at : at + 60000] for at in range(0, len(packed), 60000))
    records = (struct.pack("<IHH", 81, 0, len(part) + 8) + part for part in parts)
    return b"PERFILE2" + struct.pack("<Q", 16) + b"".join(records)


def many_gperftools_frames():
    stack = struct.pack("<2Q", 1, 999_000) + struct.pack("<Q", 1) * 999_000
    return zstd(struct.pack("<5Q", 0, 3, 0, 1, 0)) + zstd(stack) * 51


def sonde_of(*fields, copies=1):
    """A .sonde file of equal records. The fields are those of `Record` in sonde.proto."""
    record = message(*fields)
    return SONDE_HEADER + zstd(record, f"--stream-size={len(record)}") * copies


def columns(*packed):
    return message(*enumerate(packed, 1))


ONE_LOCATION = (6, columns(b"\0", b"\1"))
DEEPER = "deeper than the limit of 1,000,000 frames"
PAST_LIMITS = {
    "line": (lambda: b"a;b 1\n" + b"x" * (17 * MIB), "line 2: longer than the limit of 16"),
    "folded depth": (lambda: b"f;" * TOO_DEEP + b" 1\n", DEEPER),
    "perf script depth": (lambda: b"a 1 1.0: cycles:\n" + b"\t1 f (/a)\n" * TOO_DEEP, DEEPER),
    "dtrace depth": (lambda: b"a`f\n1\n" + b"a`f\n" * TOO_DEEP, DEEPER),
    "backtrace depth": (lambda: b"0x1: f\n" * TOO_DEEP, DEEPER),
    "pprof depth": (lambda: pprof_of(message((1, b"\1" * TOO_DEEP), (2, 1))), DEEPER),
    "gperftools depth": (lambda: struct.pack("<7Q", 0, 3, 0, 1, 0, 1, 1 << 60), DEEPER),
    "gperftools frames": (many_gperftools_frames, "in all than the limit of 50,000,000"),
    "heap depth": (
        lambda: b"heap profile: 1: 1 [1: 1] @ heap\n1: 1 [1: 1] @" + b" 1" * TOO_DEEP,
        DEEPER,
    ),
    "callgrind depth": (lambda: chain_of_calls(TOO_DEEP), DEEPER),
    "call tree": (
        lambda: zstd(b"".join(b"r%d;%s 1\n" % (i, b"f;" * 999_000) for i in range(51))),
        "line 51: the call tree is larger than the limit of 50,000,000 nodes",
    ),
    "metrics": (lambda: pprof_of(types=[(1, 2)] * 257), "limit of 256 metrics"),
    "events": (
        lambda: b"".join(b"a 1 1.0: e%d: 1 f (/a)\n" % i for i in range(257)),
        "line 257: more than the limit of 256 events",
    ),
    "labels": (
        lambda: pprof_of(message((1, 1), (2, 1), *[(3, message((1, 1), (2, 2)))] * 257)),
        "limit of 256 labels",
    ),
    "perf.data's header": (
        lambda: b"PERFILE2" + struct.pack("<12Q", 104, 144, 104, 65 * MIB, *[0] * 8),
        "byte 104: a part of the header is larger than the limit of 64",
    ),
    "perf.data's expansion": (swelling_perf_data, "expand past the limit of 512"),
    ".sonde depth": (
        lambda: sonde_of(ONE_LOCATION, (8, columns(*[b"\1" * (MIB + 1)] * 2))),
        "deeper than the limit of 1,048,576",
    ),
    ".sonde inlining": (
        lambda: sonde_of(ONE_LOCATION, (7, columns(b"\2", varint(4097)))),
        "limit of 4,096 inlined frames",
    ),
    ".sonde labels": (
        lambda: sonde_of((10, columns(b"".join(map(varint, range(257))), *[bytes(257)] * 2))),
        "limit of 256 labels",
    ),
    ".sonde metrics": (lambda: sonde_of((11, columns(*[bytes(257)] * 3))), "limit of 256 metrics"),
    ".sonde sum": (
        lambda: sonde_of(
            (11, columns(*[b"\0"] * 3)),
            (12, columns(bytes(2), varint(2**62) * 2, b"\1\1", *[bytes(2)] * 4)),
        ),
        "limit of 2^63",
    ),
    ".sonde expansion": (
        lambda: sonde_of((2, bytes(32 * MIB)), copies=129),
        "expands past the limit of 4",
    ),
    "count": (lambda: b"a;b 1e30\n", "line 1: the count is larger than the limit of 2^63"),
    "sum": (lambda: b"a;b 9e18\na;c 9e18\n", "2^63"),
    "expansion": (
        lambda: gzip.compress(b"#" * (8 * MIB - 1) + b"\n") * 1000,
        "expands past the limit of 512",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", PAST_LIMITS)
def test_input_past_a_limit_is_refused_within_bounds(sonde, case):
    make, words = PAST_LIMITS[case]
    assert words in refusal(sonde, saved(sonde, make()), mib=1536)


@pytest.mark.slow
def test_perfs_own_compression_may_be_5000_to_1(sonde):
    path = saved(sonde, swelling_perf_data(noise=random.randbytes(30_000)))
    result = sonde.capped().run("report", path, status=None)
    assert "limit" not in result.stderr
    assert "no samples" in result.stdout + result.stderr


def test_a_file_that_expands_too_far_is_refused_before_it_is_parsed(sonde):
    content = zstd(b"a;b 1e30\n") + zstd(b"a;b 1\n" * MIB) * 100
    assert "expands past the limit of 512" in refusal(sonde, saved(sonde, content))


def test_perfs_messages_and_the_frames_of_a_damaged_sample_are_not_callers(sonde):
    sample = "app 1 1.0: cycles:\n\t10 leaf (/app)\n\t20 main (/app)\n\n"
    damaged = "app ?\n\t30 other (/app)\n\n"
    path = saved(sonde, f"{sample}3 out of order events recorded.\n{sample}{damaged}{sample}")
    result = sonde.run("export", path, "-f", "folded")
    assert result.stdout == "main;leaf 3\n"
    assert "skipped 3 lines: line 5 (" in result.stderr


@pytest.mark.parametrize("start", [seed("pprof/stacks"), seed("gmon/small"), SONDE_HEADER], ids=len)
def test_a_huge_file_that_must_be_read_whole_is_refused_unread(sonde, start):
    path = saved(sonde, start)
    os.truncate(path, 3 << 30)
    assert "larger than the limit of 2" in refusal(sonde, path, "--binary", sonde.path)


@pytest.mark.slow
@pytest.mark.parametrize("command", [["cat"], ["gzip", "-1", "-c"]])
def test_a_huge_perf_data_file_is_refused_from_a_pipe_and_compressed(sonde, command):
    path = saved(sonde, seed("perf_data/file"))
    os.truncate(path, 100 << 30)
    pipe = sonde.spawn(*command, path).stdout
    result = sonde.capped(5120).run("report", "-", stdin=pipe, status=2)
    assert "larger than the limit of 2" in result.stderr


@pytest.mark.slow
def test_a_file_may_expand_past_512_mib_if_it_was_large_itself(sonde):
    noise = b"#%s\n" % random.randbytes(5000).hex().encode()
    content = zstd(b"a;b 1\n" + noise + b"#" * (MIB - 1) + b"\n") * 600
    assert sonde.capped().stacks(saved(sonde, content)) == {("a", "b"): 600}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_stack_at_the_depth_limit_is_written(sonde, writer):
    path = saved(sonde, b"f;" * (TOO_DEEP - 1) + b" 3\n")
    sonde.capped().run("export", path, "-f", writer, "-o", "out")
    if writer in ("folded", "pprof", "callgrind"):
        assert totals(sonde, "out")["samples"][0] == 3
    else:
        assert (sonde.folder / "out").stat().st_size > TOO_DEEP


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [*(f"export -f {kind}" for kind in ("sonde", "html", "dot", "svg")), "report", "report --tree"],
)
def test_a_stack_at_the_depth_limit_is_reported(sonde, words):
    path = saved(sonde, b"f;" * (TOO_DEEP - 1) + b" 3\n")
    assert sonde.capped().run(*words.split(), path, text=False).stdout


@pytest.fixture
def large(sonde):
    """A profile that is larger than a pipe's buffer in every format."""
    names = random.Random(1)
    return saved(sonde, "".join(f"main;f{names.getrandbits(128):x} 1\n" for _ in range(20_000)))


@pytest.mark.parametrize("writer", WRITERS)
def test_an_output_that_does_not_fit_leaves_the_older_one(sonde, large, writer):
    need_tools("prlimit")
    older = saved(sonde, "older", "out")
    before = set(sonde.folder.iterdir())
    command = [sonde.path, "export", large, "-f", writer]
    result = sonde.execute("prlimit", "--fsize=4096", *command, "-o", older, status=2)
    assert f"cannot write {older}: File too large" in result.stderr
    assert older.read_text() == "older"
    assert set(sonde.folder.iterdir()) == before
    with open("/dev/full", "w") as full:
        assert "No space left" in sonde.execute(*command, stdout=full, status=2).stderr


def test_bad_input_and_a_refusing_writer_leave_the_older_output(sonde):
    older = saved(sonde, "older", "out")
    sonde.run("export", saved(sonde, b"\0\1"), "-f", "folded", "-o", older, status=2)
    result = sonde.run("export", saved(sonde, "a;b 1"), "-f", "llvm-sample", "-o", older, status=2)
    assert "-fdebug-info-for-profiling" in result.stderr
    assert older.read_text() == "older"


@pytest.mark.parametrize("writer", WRITERS)
def test_a_closed_pipe_ends_the_export_quietly(sonde, large, writer):
    read_end, write_end = os.pipe()
    os.close(read_end)
    result = sonde.run("export", large, "-f", writer, stdout=write_end, status=None)
    os.close(write_end)
    assert result.returncode == -signal.SIGPIPE
    assert not result.stderr
