"""Checks that includes point one way, and that only `cli` prints or exits."""

import re
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1] / "src"

# A folder may include these, and whatever they may.
MAY_INCLUDE = {
    "base": [],
    "channel": [],
    "profile": ["base"],
    "binary": ["base"],
    "unwind": ["base"],
    "http": ["base"],
    "symbolize": ["binary"],
    "capture": ["unwind", "channel"],
    "runtime": ["unwind", "channel"],
    "record": ["profile", "symbolize", "capture"],
    "inspect": ["record"],
    "format": ["record"],
    "analysis": ["profile"],
    "report": ["analysis", "binary"],
    "fleet": ["format", "report", "http"],
    "cli": ["inspect", "fleet"],
}
INCLUDE = re.compile(r'#\s*include "(\w+|\.\.)/')
PRINTS_OR_EXITS = re.compile(
    r"(?<![\w.>])(printf|puts|perror|exit)\((?!\))|[( ](stdout|stderr)[,)]"
)
MAY_PRINT = ("cli/", "base/memory.c", "runtime/")


def reachable(folder: str) -> set[str]:
    return {folder}.union(*(reachable(lower) for lower in MAY_INCLUDE[folder]))


def faults(path: Path) -> list[str]:
    name = path.relative_to(SOURCE)
    allowed = reachable(name.parts[0])
    found = []
    for number, line in enumerate(path.read_text().splitlines(), 1):
        include = INCLUDE.match(line)
        if include and include[1] not in allowed:
            found.append(f"src/{name}:{number}: {name.parts[0]} may not include {include[1]}")
        if PRINTS_OR_EXITS.search(line) and not str(name).startswith(MAY_PRINT):
            found.append(f"src/{name}:{number}: only cli prints or exits")
    return found


if __name__ == "__main__":
    all_faults = [fault for path in sorted(SOURCE.rglob("*.[ch]")) for fault in faults(path)]
    sys.exit("\n".join(all_faults) or None)
