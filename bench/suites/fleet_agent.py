"""The agent's own cost at its defaults, while processes come and go. Needs root.

All runs in a PID namespace, so that the agent sees the benchmark's processes alone.
"""

import os
import re
import subprocess
import time
from pathlib import Path

from harness import Bench
from simulated_fleet import Server, cpu_seconds

SECONDS = int(os.environ.get("SONDE_SOAK_SECONDS", "20"))
LOADS = {
    "busy services": "for n in $(seq $(nproc)); do ./fleet_service & done",
    "heavy churn": "for n in $(seq $(nproc)); do while :; do ./fleet_service 0.001; done & done",
}


def memory_mb(pid: int) -> float:
    """Resident memory, and the kernel's for eBPF maps. Mapped files of code are left out."""
    status = Path(f"/proc/{pid}/status").read_text()
    size = int(re.search(r"RssAnon:\s+(\d+)", status)[1]) * 1024
    maps = {}
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        text = info.read_text() if info.exists() else ""
        if found := re.search(r"memlock:\s+(\d+)\n(?:.*\n)*?(?:map|prog)_id:\s+(\d+)", text):
            maps["map_id" in text, found[2]] = int(found[1])
    rings = re.findall(r"^(\w+)-(\w+) .*perf_event", Path(f"/proc/{pid}/maps").read_text(), re.M)
    return (size + sum(maps.values()) + sum(int(b, 16) - int(a, 16) for a, b in rings)) / 1e6


def measure(bench: Bench, server: Server, name: str, load: str) -> None:
    script = f'{load}\nexec "$0" agent --server {server.url} --spool spool'
    command = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c", script]
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen([*command, bench.sonde], cwd=bench.folder, **quiet) as namespace:
        try:
            uploads = server.metric("uploads_total")
            while server.metric("uploads_total") == uploads:  # start-up is over
                assert namespace.poll() is None, namespace.stderr.read()
                time.sleep(0.2)
            agent = int(Path(f"/proc/{namespace.pid}/task/{namespace.pid}/children").read_text())
            before, sizes = cpu_seconds(agent), []
            for _ in range(SECONDS):
                time.sleep(1)
                sizes.append(memory_mb(agent))
            share = (cpu_seconds(agent) - before) / SECONDS / len(os.sched_getaffinity(0))
        finally:
            namespace.kill()
    half = len(sizes) // 2
    bench.figure(f"Agent's share of the host's CPU, {name}", "%", [share * 100], at_most=0.5)
    bench.figure(f"Its most memory, first half, {name}", "MB", [max(sizes[:half])], at_most=64)
    bench.figure(f"Its most memory, second half, {name}", "MB", [max(sizes[half:])], at_most=64)


def run(bench: Bench) -> None:
    bench.compile("tests/e2e/programs/fleet_service.c")
    with Server(bench, []) as server:
        for name, load in LOADS.items():
            measure(bench, server, name, load)
