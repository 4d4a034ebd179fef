"""What a recorder itself takes, apart from the program that it runs."""

import contextlib
import os
import re
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

from harness import Bench, Command

POLL_SECONDS = 0.05
SETTLED_POLLS = (3, 12)
PEAK_LOOKS_PER_POLL = 20
PERF_DWARF = ("perf", "record", "-q", "--no-bpf-event", "-F", "999", "--call-graph", "dwarf")


@dataclass
class OwnCost:
    seconds: float = 0
    cpu_seconds: float = 0
    peak_mib: float = 0  # resident, plus eBPF maps
    history: list[tuple[float, float, float]] = field(default_factory=list)  # time, CPU, MiB

    def between(self, start: float, end: float) -> tuple[float, float]:
        """The share of a CPU that it used, and the MiB that it grew by, in part of the run."""
        first, *_, last = (point for point in self.history if start <= point[0] <= end)
        return (last[1] - first[1]) / (last[0] - first[0]), last[2] - first[2]


def cpu_seconds_of(pid: int) -> float:
    process_scheduler_clock = ~pid << 3 | 2  # as clock_getcpuclockid(3) gives it
    return time.clock_gettime(process_scheduler_clock)


def kernel_mib_of(pid: int) -> float:
    """Its eBPF maps, less the pages of theirs that its resident size counts, some of them twice."""
    smaps = Path(f"/proc/{pid}/smaps").read_text()
    mapped = sum(map(int, re.findall(r"bpf-map\n(?:.*\n){3}Rss:\s+(\d+)", smaps))) * 1024
    texts = (path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir())
    locked = sum(int(size) for text in texts for size in re.findall(r"memlock:\s+(\d+)", text))
    return (locked - mapped) / 2**20


def resident_mib_of(pid: int, key: str) -> float:
    match = re.search(rf"{key}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(match[1]) / 1024 if match else 0


def measure(bench: Bench, command: Command, watch_peak: bool = False) -> OwnCost:
    """`watch_peak` looks often enough to see the memory that naming takes just before the end."""
    cost = OwnCost()
    looks = PEAK_LOOKS_PER_POLL if watch_peak else 1
    environment = {**os.environ, "XDG_CACHE_HOME": str(bench.folder / "cache")}
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=bench.folder, env=environment, **quiet)
    pid, kernel_mib = process.pid, 0.0
    while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT | os.WNOHANG):
        with contextlib.suppress(OSError):
            # Reading this slows the recorder, and it is settled once the maps are made.
            if len(cost.history) in SETTLED_POLLS:
                kernel_mib = kernel_mib_of(pid)
            now = time.perf_counter() - start
            cost.history.append((now, cpu_seconds_of(pid), resident_mib_of(pid, "VmRSS")))
        for _ in range(looks):
            cost.peak_mib = max(cost.peak_mib, resident_mib_of(pid, "VmHWM"))
            time.sleep(POLL_SECONDS / looks)
    cost.peak_mib += kernel_mib
    cost.seconds = time.perf_counter() - start
    cost.cpu_seconds = cpu_seconds_of(pid)
    if process.wait():
        raise RuntimeError(f"{command} exited with {process.returncode}")
    return cost
