"""A report on a million samples with 100,000 distinct stacks, beside `go tool pprof -top`."""

import random
from pathlib import Path

from harness import Bench

SAMPLES = 1_000_000
STACKS = 100_000
FUNCTIONS = 5_000
PERIOD_NS = 1_000_000


def varint(number: int) -> bytes:
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def grow_stacks(generator: random.Random) -> list[bytes]:
    """Packed location IDs, leaf first. Each stack extends an earlier one, as in a call tree."""
    stacks = [varint(1)]
    known = set(stacks)
    while len(stacks) < STACKS:
        stack = varint(generator.randint(2, FUNCTIONS)) + generator.choice(stacks)
        if stack not in known:
            known.add(stack)
            stacks.append(stack)
    return stacks


def write_pprof(path: Path) -> None:
    generator = random.Random(1)
    stacks = grow_stacks(generator)
    strings = ["", "samples", "count", "cpu", "nanoseconds", "program.cpp"]
    values = field(2, varint(1) + varint(PERIOD_NS))
    with path.open("wb") as out:
        out.write(field(1, field(1, 1) + field(2, 2)) + field(1, field(1, 3) + field(2, 4)))
        for number in range(SAMPLES):
            stack = stacks[number] if number < STACKS else generator.choice(stacks)
            out.write(field(2, field(1, stack) + values))
        for number in range(1, FUNCTIONS + 1):
            out.write(field(4, field(1, number) + field(4, field(1, number) + field(2, number))))
            out.write(field(5, field(1, number) + field(2, len(strings)) + field(4, 5)))
            strings.append(f"app::Part{number % 97}<int>::step{number}(long)")
        out.writelines(field(6, text.encode()) for text in strings)


def run(bench: Bench) -> None:
    profile = bench.folder / "million.pb"
    write_pprof(profile)
    ours = [bench.run([bench.sonde, "report", profile]) for _ in range(bench.repeats)]
    theirs = [bench.run(["go", "tool", "pprof", "-top", "-symbolize=none", profile])]
    for measure, unit, name in (("time", "s", "seconds"), ("peak memory", "MiB", "peak_mib")):
        bench.compare(
            f"`report` on 1M samples, 100,000 stacks: {measure}",
            unit,
            [getattr(cost, name) for cost in ours],
            "go tool pprof -top",
            [getattr(cost, name) for cost in theirs],
            at_most=1,
        )
