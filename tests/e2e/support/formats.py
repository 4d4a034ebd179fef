"""Small files of other tools' formats, and the figures that Sonde reads from them."""

import base64
import gzip
import json
import re
import subprocess
from collections import Counter
from pathlib import Path

from support.needs import need_tools

# The fuzzers start from the same files.
SEEDS = Path(__file__).resolve().parents[2] / "fuzz" / "seeds"


def saved(sonde, content, name="input"):
    path = sonde.folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def folded_of(sonde, path, *flags):
    return {";".join(stack): count for stack, count in sonde.stacks(path, *flags).items()}


def totals(sonde, path, *flags):
    """Each metric's total and its number of samples."""
    metrics = sonde.json("info", path, *flags)["metrics"]
    return {metric["name"]: (metric["total"], metric["samples"]) for metric in metrics}


def column(sonde, path, field, *flags):
    """One field of `report --json`, added up by name, without its zeros."""
    sums = Counter()
    for row in sonde.json("report", path, "--full-names", *flags)["rows"]:
        sums[row["name"]] += row[field] or 0
    return dict(+sums)


def payload_of(page):
    return gzip.decompress(base64.b64decode(re.search(rb'id="sonde-data"[^>]*>([^<]*)', page)[1]))


def page_header(sonde, path, **options):
    """The JSON that leads the data in a profile's page, after its length."""
    data = payload_of(sonde.run("export", path, "-f", "html", text=False, **options).stdout)
    text = data[data.index(b'{"version"') :].decode(errors="replace")
    return json.JSONDecoder().raw_decode(text)[0]


def varint(number):
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def message(*fields):
    """Protocol Buffers: each field is its number and either an integer or bytes."""
    return b"".join(
        varint(number << 3) + varint(value % 2**64)
        if isinstance(value, int)
        else varint(number << 3 | 2) + varint(len(value)) + value
        for number, value in fields
    )


def pprof_of(*samples, types=((1, 2),), more=()):
    """A pprof file whose location 1 is in `main`. Types are indices into its strings."""
    strings = (b"", b"samples", b"count", b"main", b"delay", b"microseconds")
    return message(
        *((1, message((1, name), (2, unit))) for name, unit in types),
        *((2, sample) for sample in samples),
        (4, message((1, 1), (4, message((1, 1))))),
        (5, message((1, 1), (2, 3))),
        *((6, text) for text in strings),
        *more,
    )


def callgrind_annotate(sonde, path, *flags):
    """The total, and the costs by function."""
    need_tools("callgrind_annotate")
    text = sonde.execute("callgrind_annotate", "--threshold=100", "--auto=no", *flags, path).stdout
    costs = Counter()
    for cost, name in re.findall(r"^ *([\d,]+) \(.*?\) +[^:\n]*:(\w+)(?:'2)?(?: \[|$)", text, re.M):
        costs[name] += int(cost.replace(",", ""))
    return int(re.search(r"([\d,]+) .*PROGRAM TOTALS", text)[1].replace(",", "")), costs


def zstd(content, *flags):
    need_tools("zstd")
    command = ["zstd", "-c", *flags]
    return subprocess.run(command, input=content, capture_output=True, check=True).stdout
