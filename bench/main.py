"""Runs benchmark suites and prints their results as Markdown tables."""

import argparse
import dataclasses
import importlib
import os
import sys
import tempfile
import traceback
from pathlib import Path

from harness import ROOT, Bench, Row


def print_table(name: str, rows: list[Row]) -> None:
    print(f"\n### {name}\n\n| Measure | Sonde | Beside | Ratio | Target |\n|---|---|---|---|---|")
    for row in rows:
        print(f"| {' | '.join(dataclasses.astuple(row))} |", flush=True)


def run_suite(name: str, repeats: int) -> bool:
    with tempfile.TemporaryDirectory(prefix="sonde-bench-") as folder:
        bench = Bench(ROOT / os.environ.get("SONDE_BUILD", "build"), Path(folder), repeats)
        try:
            importlib.import_module(f"suites.{name}").run(bench)
        except Exception:
            traceback.print_exc()
            return False
        finally:
            print_table(name, bench.rows)
    return True


def main() -> int:
    available = sorted(path.stem for path in (ROOT / "bench" / "suites").glob("*.py"))
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(available))
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if unknown := set(args.suites) - set(available):
        parser.error(f"no suite {', '.join(unknown)}; there are {', '.join(available)}")
    succeeded = [run_suite(name, args.repeats) for name in args.suites or available]
    return 0 if all(succeeded) else 1


if __name__ == "__main__":
    sys.exit(main())
