"""Simulated agents on loopback, and the measurements that both stores are put through."""

import http.client
import itertools
import os
import random
import re
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Bench

HOUR = 3600
INTERVAL = 10
INGEST_ROUNDS = 30
PERIOD_NS = 10**9 // 99

# A host keeps four cores busy with these services, each of which has this many distinct stacks.
SAMPLES_PER_UPLOAD = {"shop": 2000, "search": 1000, "db": 600, "proxy": 300, "logs": 60}
STACKS_PER_SERVICE = 3000
DISTINCT_UPLOADS = 40

Upload = tuple[str, int, bytes]  # host, time, body


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


class Workload:
    """Call trees about 20 deep, whose stacks are sampled by Zipf's law."""

    FUNCTIONS = 1500  # of each service

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.chance = random.Random(1)
        self.weights = list(itertools.accumulate(1 / n for n in range(1, STACKS_PER_SERVICE + 1)))
        self.strings = ["", "cpu", "nanoseconds", "samples", "count", "service"]
        self.strings += SAMPLES_PER_UPLOAD
        self.tables = b"".join(map(self.function, range(1, 5 * self.FUNCTIONS + 1)))
        self.tables += b"".join(field(6, text.encode()) for text in self.strings)
        self.stacks = {name: self.tree(n) for n, name in enumerate(SAMPLES_PER_UPLOAD)}

    def function(self, number: int) -> bytes:
        self.strings.append(f"app::part{number % 97}::step_{self.chance.getrandbits(48):x}(int)")
        function = field(1, number) + field(2, len(self.strings) - 1)
        return field(5, function) + field(4, field(1, number) + field(4, field(1, number)))

    def tree(self, service: int) -> list[bytes]:
        def calls(count: int) -> list[int]:
            first = service * self.FUNCTIONS + 1
            return [first + self.chance.randrange(self.FUNCTIONS) for _ in range(count)]

        stacks = [calls(20)]
        while len(stacks) < STACKS_PER_SERVICE:
            shared = self.chance.choice(stacks)[: self.chance.randint(12, 22)]
            stacks.append(shared + calls(self.chance.randint(1, 6)))
        return [field(1, b"".join(map(varint, reversed(stack)))) for stack in stacks]

    def upload(self, samples: dict[str, int]) -> bytes:
        """A .sonde file such as an agent sends, made by way of pprof."""
        parts = [field(1, field(1, 3) + field(2, 4)), field(1, field(1, 1) + field(2, 2))]
        for service, count in samples.items():
            label = field(3, field(1, 5) + field(2, self.strings.index(service)))
            drawn = self.chance.choices(self.stacks[service], cum_weights=self.weights, k=count)
            for stack, hits in Counter(drawn).items():
                parts.append(field(2, stack + field(2, hits) + field(2, hits * PERIOD_NS) + label))
        (self.bench.folder / "upload.pb").write_bytes(b"".join(parts) + self.tables)
        self.bench.run([self.bench.sonde, "export", "upload.pb", "-o", "upload.sonde"])
        return (self.bench.folder / "upload.sonde").read_bytes()


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Server:
    def __init__(self, bench: Bench, flags: Sequence[str]) -> None:
        command = [bench.sonde, "server", "--listen", ":0", *flags]
        self.process = subprocess.Popen(
            command, cwd=bench.folder, stderr=subprocess.PIPE, text=True
        )
        self.url = self.process.stderr.readline().split()[-1]
        while not self.metric("upkeep_rounds_total"):
            assert not self.metric("upkeep_failures_total"), self.process.stderr.readline()
            time.sleep(0.05)

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.communicate()

    def request(self, path: str, body: bytes | None = None) -> str:
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"))
        connection.request("POST" if body else "GET", path, body)
        reply = connection.getresponse()
        text = reply.read().decode()
        connection.close()
        assert reply.status == 200, text
        return text

    def metric(self, name: str) -> float:
        return float(re.search(rf"^sonde_{name} (\S+)", self.request("/metrics"), re.M)[1])

    def send(self, uploads: Iterable[Upload]) -> None:
        def post(upload: Upload) -> None:
            host, when, body = upload
            self.request(f"/api/v1/profiles?labels=host={host}&time={when}", body)

        with ThreadPoolExecutor(250) as pool:
            list(pool.map(post, uploads))


class Trial:
    """`size` gives the store's bytes, and `helpers` are the processes that work for the server."""

    def __init__(
        self,
        bench: Bench,
        flags: Sequence[str],
        size: Callable[[Server], float],
        helpers: Sequence[int] = (),
    ) -> None:
        self.bench, self.flags, self.size, self.helpers = bench, flags, size, helpers
        workload = Workload(bench)
        self.bodies = [workload.upload(SAMPLES_PER_UPLOAD) for _ in range(DISTINCT_UPLOADS)]
        self.whole_hour = workload.upload({"shop": SAMPLES_PER_UPLOAD["shop"] * HOUR // INTERVAL})
        self.today = int(time.time()) // HOUR * HOUR - 25 * HOUR
        self.earlier = self.today - 10 * HOUR

    def start(self) -> Server:
        """A server that has rolled up all that was sent before."""
        return Server(self.bench, self.flags)

    def cpu_seconds(self, server: Server) -> float:
        return sum(map(cpu_seconds, [server.process.pid, *self.helpers]))

    def intervals(self, hosts: Sequence[str], count: int) -> list[Upload]:
        """The uploads of the next `count` intervals, outside the day that is queried."""
        start, self.earlier = self.earlier, self.earlier + HOUR
        slots = itertools.product(range(start, start + count * INTERVAL, INTERVAL), hosts)
        bodies = itertools.cycle(self.bodies)
        return [(host, when, next(bodies)) for when, host in slots]

    def measure_ingest(self, scale: str) -> None:
        uploads = self.intervals([f"any{n}" for n in range(1000)], INGEST_ROUNDS)
        with self.start() as server:
            before, start = self.cpu_seconds(server), time.perf_counter()
            server.send(uploads)
            seconds = time.perf_counter() - start
            cost = (self.cpu_seconds(server) - before) / len(uploads)
        self.bench.figure(
            f"Ingest a round of 1,000 hosts, {scale}",
            "s",
            [seconds / INGEST_ROUNDS],
            at_most=INTERVAL,
        )
        self.bench.figure(f"CPU for an upload, {scale}", "ms", [cost * 1000])

    def measure_bytes(self, scale: str) -> None:
        with self.start() as server:
            before = self.size(server)
            server.send(self.intervals(["one"], HOUR // INTERVAL))
        with self.start() as server:
            growth = self.size(server) - before
        self.bench.figure(f"Stored for a host and day, {scale}", "MB", [growth * 24 / 1e6])

    def measure_query(self, hosts: range) -> None:
        """Sends each hour as one upload, which leaves the rollups that 360 uploads would."""
        hours = range(self.today, self.today + 24 * HOUR, HOUR)
        with self.start() as server:
            server.send((f"web{n}", when, self.whole_hour) for when in hours for n in hosts)
        with self.start() as server:
            command = [self.bench.sonde, "query", "--server", server.url, "shop", "-o", "day.sonde"]
            command += ["--since", str(hours.start), "--until", str(hours.stop)]
            before = self.cpu_seconds(server)
            times = [self.bench.run(command).seconds for _ in range(self.bench.repeats)]
            cost = (self.cpu_seconds(server) - before) / len(times)
        self.bench.figure(f"Merge a day of a service on {hosts.stop} hosts", "s", times, at_most=1)
        self.bench.figure("CPU for that", "s", [cost])

    def run(self) -> None:
        self.bench.figure("Size of an upload", "kB", [len(body) / 1000 for body in self.bodies])
        for scale, hosts in (("small store", range(10)), ("ten times the data", range(10, 100))):
            self.measure_query(hosts)
            self.measure_ingest(scale)
            self.measure_bytes(scale)
