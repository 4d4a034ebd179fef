"""What the benchmark suites share. A suite is `suites/NAME.py` with `def run(bench: Bench)`."""

import os
import statistics
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

Command = Sequence[str | Path]


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float  # of the process and the children that it waited for
    peak_mib: float
    stdout: str


@dataclass
class Row:
    measure: str
    ours: str
    peer: str = ""
    ratio: str = ""
    target: str = ""


def spread(values: Sequence[float], unit: str) -> str:
    middle = f"{statistics.median(values):.3g} {unit}".strip()
    return middle if len(values) < 2 else f"{middle} ({min(values):.3g} to {max(values):.3g})"


def verdict(value: float, at_most: float | None, unit: str) -> str:
    if at_most is None:
        return ""
    return f"≤ {at_most:.3g}{unit}, {'met' if value <= at_most else '**missed**'}"


class Bench:
    def __init__(self, build: Path, folder: Path, repeats: int) -> None:
        self.build = build
        self.sonde = build / "sonde"
        self.folder = folder  # scratch space, and where commands run
        self.repeats = repeats
        self.rows: list[Row] = []
        self.launcher = folder / "cost"
        subprocess.check_call(["gcc", "-O2", ROOT / "bench/programs/cost.c", "-o", self.launcher])

    def run(
        self,
        command: Command,
        env: dict[str, str] | None = None,
        keep: bool = False,
        stdin: Path = Path(os.devnull),
    ) -> Cost:
        """Runs a command, which must succeed. Its output is discarded unless `keep`."""
        environment = {**os.environ, "XDG_CACHE_HOME": str(self.folder / "cache"), **(env or {})}
        output = self.folder / "stdout" if keep else Path(os.devnull)
        errors = self.folder / "stderr"
        report = self.folder / "cost.txt"
        with stdin.open("rb") as source, output.open("wb") as stdout, errors.open("wb") as stderr:
            status = subprocess.call(
                [self.launcher, report, *command],
                cwd=self.folder,
                env=environment,
                stdin=source,
                stdout=stdout,
                stderr=stderr,
            )
        if status:
            raise RuntimeError(f"{command} failed:\n{errors.read_text(errors='replace')}")
        seconds, cpu_seconds, peak_kib = map(float, report.read_text().split())
        return Cost(seconds, cpu_seconds, peak_kib / 1024, output.read_text(errors="replace"))

    def compile(self, source: str, *flags: str, name: str | None = None) -> Path:
        """Builds a file, named from the repository's root, with -O2 -g and `flags`."""
        output = self.folder / (name or Path(source).stem)
        compiler = "g++" if source.endswith(".cpp") else "gcc"
        self.run([compiler, "-O2", "-g", "-pthread", ROOT / source, *flags, "-o", output])
        return output

    def interleave(self, *trials: Callable[[], object]) -> list[list]:
        """Runs the trials in turn, repeatedly, so that noise falls on all alike."""
        rounds = [[trial() for trial in trials] for _ in range(self.repeats)]
        return [list(results) for results in zip(*rounds, strict=True)]

    def compare(
        self,
        measure: str,
        unit: str,
        ours: Sequence[float],
        peer_name: str,
        peer: Sequence[float],
        at_most: float | None = None,
    ) -> None:
        """Reports Sonde's median over the peer's. Less is better; `at_most` is the target."""
        ratio = statistics.median(ours) / statistics.median(peer)
        theirs = f"{peer_name}: {spread(peer, unit)}"
        target = verdict(ratio, at_most, "×")
        self.rows.append(Row(measure, spread(ours, unit), theirs, f"{ratio:.3g}×", target))

    def figure(
        self, measure: str, unit: str, values: Sequence[float], at_most: float | None = None
    ) -> None:
        """Reports a figure that has no peer."""
        target = verdict(statistics.median(values), at_most, f" {unit}")
        self.rows.append(Row(measure, spread(values, unit), target=target))
