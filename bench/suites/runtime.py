"""What libsonde.so costs the program: --heap beside heaptrack, --calls beside gprof.

Each program times its own work, so a profiler's start and its final report do not count.
"""

import re
from collections.abc import Callable

from harness import ROOT, Bench, Command

SQL = """.timer on
create table t(a, b);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 400000)
insert into t select i, printf('%d-%d', i, i * i % 9973) from n;
create index by_b on t(b);
select count(*), max(upper(b)) from t where b like '%7%';
select count(distinct substr(b, 3)) from t;
"""
RESULT = re.compile(r"^(?:result|Run Time: real) ([\d.]+)", re.MULTILINE)


def trial(bench: Bench, command: Command) -> Callable[[], float]:
    return lambda: sum(map(float, RESULT.findall(bench.run(command, keep=True).stdout)))


def added(costs: list[float], plain: list[float]) -> list[float]:
    return [cost - base for cost, base in zip(costs, plain, strict=True)]


def measure_heap(bench: Bench, name: str, unit: str, command: Command, at_most: float) -> None:
    record = [bench.sonde, "record", "-q"]
    plain, sampled, exact, heaptrack = bench.interleave(
        trial(bench, command),
        trial(bench, [*record, "--heap", "--", *command]),
        trial(bench, [*record, "--heap=all", "--", *command]),
        trial(bench, ["heaptrack", "-o", "heaptrack", *command]),
    )
    bench.compare(f"`--heap`, {name}", unit, sampled, "unprofiled", plain, at_most)
    ours, theirs = added(exact, plain), added(heaptrack, plain)
    bench.compare(f"Time that `--heap=all` adds, {name}", unit, ours, "heaptrack", theirs, 0.5)


def measure_calls(bench: Bench) -> None:
    flags = ("-O1", "-fno-optimize-sibling-calls", "-pg")
    command = [bench.compile("bench/programs/fibonacci.c", *flags), "36"]
    ours, gprof = bench.interleave(
        trial(bench, [bench.sonde, "record", "-q", "--calls", "--", *command]),
        trial(bench, command),
    )
    bench.compare("`--calls`, recursive Fibonacci", "s", ours, "gprof's runtime", gprof, 1)


def measure_idle_labels(bench: Bench) -> None:
    flags = (f"-I{ROOT}/src/runtime/include", f"-L{bench.build}", f"-Wl,-rpath,{bench.build}")
    program = bench.compile("bench/programs/idle_labels.c", *flags, "-lsonde")
    (costs,) = bench.interleave(trial(bench, [program]))
    bench.figure("`sonde_set_label` with no recorder", "ns", costs)


def run(bench: Bench) -> None:
    (bench.folder / "work.sql").write_text(SQL)
    measure_heap(bench, "sqlite3", "s", ["sqlite3", ":memory:", ".read work.sql"], 1.05)
    loop = [bench.compile("bench/programs/malloc_loop.c"), "3000000"]
    measure_heap(bench, "malloc loop", "ns a pair", loop, 1.5)
    measure_calls(bench)
    measure_idle_labels(bench)
