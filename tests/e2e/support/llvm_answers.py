"""Compares what `sonde symbolize --addresses` prints with llvm-symbolizer's answers.

Sonde differs on purpose in three ways, which are allowed for: it names the outermost function by
the best of its symbols, gives unmangled C++ names their scopes, and leaves out the frames in which
GCC has a function call a piece of itself.
"""

import json
import os
import re
import subprocess
from collections import defaultdict

CLONE_SUFFIXES = r"(\.(cold|part|isra|constprop|lto_priv|llvm|localalias)(\.\d+)?)+$|@.*"


def output_of(command, lines):
    text = "".join(f"{line}\n" for line in lines)
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def demangled(symbols):
    symbols = list(symbols)
    bare = [re.sub(CLONE_SUFFIXES, "", symbol) for symbol in symbols]
    names = output_of(["c++filt", "--no-verbose", "--no-recurse-limit"], bare).splitlines()
    return dict(zip(symbols, names, strict=True))


def ask_llvm(binary, addresses):
    command = ["llvm-symbolizer", "--output-style=JSON", "--no-demangle", "-e", binary]
    lines = output_of(command, map(hex, addresses)).splitlines()
    return [json.loads(line)["Symbol"] for line in lines]


def same_place(ours, theirs):
    path, line = ours.rsplit(":", 1)
    if not theirs["Line"]:
        return line == "0"
    return int(line) == theirs["Line"] and os.path.basename(path) == os.path.basename(
        theirs["FileName"]
    )


def same_function(ours, theirs):
    """A C function may be known to the linker by a longer name, such as open64 or __GI_open."""
    return ours == theirs or ours.endswith(f"::{theirs}") or ("(" not in theirs and ours in theirs)


def frames_agree(ours, theirs, names, outer_names):
    left = list(ours)
    for depth, frame in enumerate(theirs):
        if left and same_place(left[0][1], frame):
            name = left.pop(0)[0]
            allowed = outer_names if not left else ()
            if name not in allowed and not same_function(name, names[frame["FunctionName"]]):
                return False
        elif not depth or frame["Line"] not in (0, theirs[depth - 1]["StartLine"]):
            return False
    return not left


def disagreements(binary, samples, answers):
    """`samples` has (address, symbols of its function); `answers` has Sonde's frames for each."""
    theirs = ask_llvm(binary, [address for address, _ in samples])
    names = demangled(
        {frame["FunctionName"] for frames in theirs for frame in frames}
        | {symbol for _, symbols in samples for symbol in symbols}
    )
    return [
        (hex(address), ours, other)
        for (address, symbols), ours, other in zip(samples, answers, theirs, strict=True)
        if not frames_agree(ours, other, names, {names[symbol] for symbol in symbols})
    ]


def sample_code(functions, count, generator):
    """Picks addresses evenly from (start, size, symbol) triples, for disagreements()."""
    symbols = defaultdict(list)
    for start, _, symbol in functions:
        symbols[start].append(symbol)
    chosen = generator.choices(functions, [size for _, size, _ in functions], k=count)
    return [(start + generator.randrange(size), symbols[start]) for start, size, _ in chosen]
