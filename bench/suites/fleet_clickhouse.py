"""A server on two ClickHouse shards, all on this machine, under simulated agents."""

import contextlib
import itertools
import runpy

from harness import ROOT, Bench
from simulated_fleet import Server, Trial

SUPPORT = runpy.run_path(str(ROOT / "tests/e2e/support/clickhouse.py"))
SIZE = "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND table IN ('chunks', 'hours')"


def run(bench: Bench) -> None:
    program = SUPPORT["find_clickhouse"]()
    with contextlib.ExitStack() as stack:
        started = (SUPPORT["ClickHouse"](program, bench.folder / name) for name in "ab")
        shards = [stack.enter_context(contextlib.closing(shard)) for shard in started]

        def size(_: Server) -> float:
            # Merges that were still pending would shrink the store between two readings.
            for shard, table in itertools.product(shards, ("chunks", "hours")):
                shard.sql(f"OPTIMIZE TABLE sonde.{table} FINAL")
            return sum(int(shard.sql(SIZE)) for shard in shards)

        flags = ["--clickhouse", ",".join(shard.url for shard in shards)]
        Trial(bench, flags, size, [shard.process.pid for shard in shards]).run()
