"""How often `diff` sees a change between recordings of the same work on this machine."""

import json
import os
import random
from pathlib import Path

from harness import Bench

RUNS = 40
COMPARISONS = 200


def compare(bench: Bench, name: str, chosen: list[Path]) -> dict:
    folders = [bench.folder / f"{name}-{side}" for side in ("base", "new")]
    for number, profile in enumerate(chosen):
        folders[number % 2].mkdir(exist_ok=True)
        os.link(profile, folders[number % 2] / profile.name)
    return json.loads(bench.run([bench.sonde, "diff", "--json", *folders], keep=True).stdout)


def run(bench: Bench) -> None:
    words = random.Random(1)
    text = bench.folder / "text"
    text.write_text(" ".join(str(words.randrange(50_000)) for _ in range(700_000)))
    profiles = [bench.folder / f"equal-{number}.sonde" for number in range(RUNS)]
    for profile in profiles:
        bench.run([bench.sonde, "record", "-q", "-o", profile, "--", "gzip", "-c", text])

    for runs, label in ((1, "one run a side"), (5, "five runs a side")):
        draws = random.Random(runs)
        diffs = [
            compare(bench, f"{runs}-{number}", draws.sample(profiles, 2 * runs))
            for number in range(COMPARISONS)
        ]
        alarms = {
            "the total is called changed": [diff["significant"] for diff in diffs],
            "any function is marked": [
                any(row["significant"] or row["self_significant"] for row in diff["rows"])
                for diff in diffs
            ],
            "`--fail-over 10%` trips": [diff["growth_low"] > 0.1 for diff in diffs],
        }
        for what, raised in alarms.items():
            bench.figure(f"Equal runs, {label}: {what}", "%", [100 * sum(raised) / COMPARISONS])
