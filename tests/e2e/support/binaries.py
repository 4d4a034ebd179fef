"""Taking binaries apart with the usual tools, and checking the stacks that they give."""

import re
import subprocess

from support.needs import need_tools

# What programs/binaries/chain.c does, from main() down.
CHAIN = ("main", "middle", "leaf", "helper", "spin")
CHAIN_WITHOUT_INLINES = CHAIN[:3]

# Of a part that runs for 100 ms or more. On a busy machine `timer` and `ptrace` take few.
LEAST_SAMPLES = 3
# A stack cannot be read at every instant: its page may be on the move, for one.
MOST_CUT_SAMPLES = 4


def tool(*words, **options):
    if "/" not in str(words[0]):
        need_tools(words[0])
    command = [str(word) for word in words]
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, f"{command} failed:\n{result.stderr}"
    return result.stdout


def build_id(binary):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", binary))[1]


def separate_debug_file(binary, debug_file):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    tool("objcopy", "--only-keep-debug", binary, debug_file)
    tool("strip", binary)
    return debug_file


def by_build_id(folder, identity):
    return folder / ".build-id" / identity[:2] / f"{identity[2:]}.debug"


def functions_of(binary):
    """The (start, size, name) of each function that has a size."""
    rows = (line.split() for line in tool("nm", "-S", binary).splitlines())
    return [
        (int(row[0], 16), int(row[1], 16), row[3])
        for row in rows
        if len(row) == 4 and row[2] in "tTwWi"
    ]


def code_addresses(binary):
    return [start + at for start, size, _ in functions_of(binary) for at in range(size)]


def address_lines(addresses):
    return "".join(f"{address:#x}\n" for address in addresses)


def name_addresses(sonde, binary, addresses, *flags, **options):
    return sonde.run(
        "symbolize", "--addresses", binary, *flags, input=address_lines(addresses), **options
    )


def parse_frames(text):
    """For each address, its (function, file:line) pairs, innermost first."""
    blocks = (block.splitlines() for block in text.split("\n\n")[:-1])
    return [list(zip(lines[::2], lines[1::2], strict=True)) for lines in blocks]


def holds(stack, chain):
    return any(stack[at : at + len(chain)] == chain for at in range(len(stack)))


def count_with(stacks, *chain):
    return sum(count for stack, count in stacks.items() if holds(stack, chain))


def whole_stacks_with(stacks, function):
    """The whole stacks that hold `function`, which must be all but a stray few."""
    found = [stack for stack in stacks if function in stack]
    cut = sum(stacks[stack] for stack in found if stack[0] == "[truncated]")
    assert cut <= MOST_CUT_SAMPLES, stacks
    return [stack for stack in found if stack[0] != "[truncated]"]


def assert_chain(stacks, chain, busy, root="_start"):
    """The whole of `chain` is well sampled, and `busy`, a part of it, never has other callers."""
    assert count_with(stacks, *chain) >= LEAST_SAMPLES, stacks
    for stack in whole_stacks_with(stacks, busy):
        assert holds(stack, chain[: chain.index(busy) + 1]) and root in (None, stack[0]), stack
