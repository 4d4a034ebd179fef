"""Runs inside gdb, and prints as JSON the variables of every frame of the current thread.

Each is a regular expression for what Sonde may show: gdb's value, with any part optimized out.
"""

import json
import re

import gdb

LOST = "<optimized out>"
UNREADABLE = "<unreadable>"
ELIDED = r"\{\.\.\.\}"
ANYTHING = ".*"
ESCAPES = {7: "a", 8: "b", 9: "t", 10: "n", 11: "v", 12: "f", 13: "r", 34: '"', 92: "\\"}


def quoted(data):
    text = ""
    for character in data[:200].decode(errors="surrogateescape"):
        code = ord(character) & 0xFF if "\udc80" <= character <= "\udcff" else ord(character)
        if code in ESCAPES:
            text += "\\" + ESCAPES[code]
        else:
            text += character if character.isprintable() else f"\\{code:03o}"
    return re.escape(f'"{text}"') + r"(?:\.\.\.)?"


def read(address, size):
    return bytes(gdb.selected_inferior().read_memory(int(address), size))


def c_string(address):
    data = b""
    try:
        while len(data) < 200 and (byte := read(address + len(data), 1)) != b"\0":
            data += byte
    except gdb.MemoryError:
        return quoted(data) if data else UNREADABLE
    return quoted(data)


def is_character(kind):
    kind = kind.strip_typedefs()
    return kind.code == gdb.TYPE_CODE_INT and kind.sizeof == 1


def listed(items):
    """Sonde may leave out the end of a list."""
    pattern = ""
    for index, item in reversed(list(enumerate(items[:17]))):
        pattern = rf"{', ' if index else ''}(?:\.\.\.|{item}{pattern})"
    return rf"\{{{pattern}\}}"


def structure(value, kind, depth):
    if (kind.name or "").startswith("std::__cxx11::basic_string<char,"):
        size = int(value["_M_string_length"])
        return quoted(read(value["_M_dataplus"]["_M_p"], min(size, 200))) + f"|{UNREADABLE}"
    items = []
    for field in kind.fields():
        if hasattr(field, "bitpos"):
            label = "<.*?> = " if field.is_base_class else re.escape(f"{field.name} = ")
            items.append(
                (label if field.name else "") + pattern_of(lambda f=field: value[f], depth + 1)
            )
    return listed(items)


def array(value, kind, depth):
    count = kind.range()[1] + 1
    if is_character(kind.target()):
        data = bytes(int(value[index]) & 0xFF for index in range(min(count, 200)))
        return quoted(data.split(b"\0")[0])
    return listed([pattern_of(lambda i=i: value[i], depth + 1) for i in range(min(count, 17))])


def exactly(value, depth):
    kind = value.type.strip_typedefs()
    if kind.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
        return structure(value, kind, depth)
    if kind.code == gdb.TYPE_CODE_ARRAY:
        return array(value, kind, depth)
    text = value.format_string(raw=True, deref_refs=False)
    if text in (LOST, "<synthetic pointer>"):
        return LOST
    if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        return f"{text}: {pattern_of(value.referenced_value, depth + 1)}"
    if kind.code == gdb.TYPE_CODE_PTR:
        address = int(value)
        has_text = address and is_character(kind.target())
        return f"{address:#x} {c_string(address)}" if has_text else f"{address:#x}"
    if kind.code == gdb.TYPE_CODE_ENUM:
        return f"{re.escape(text.split('::')[-1])}|{int(value)}"
    return re.escape(text)


def pattern_of(get_value, depth=0):
    try:
        exact = exactly(get_value(), depth) if depth <= 4 else LOST
    except gdb.MemoryError:
        exact = ANYTHING
    except gdb.error:
        exact = LOST
    return f"(?:{exact}|{LOST}|{ELIDED})"


def variables_of(frame):
    found = {"name": frame.name(), "args": {}, "locals": {}}
    try:
        block = frame.block()
    except RuntimeError:
        return found
    while block:
        for symbol in block:
            if symbol.is_argument or symbol.is_variable or symbol.is_constant:
                patterns = found["args" if symbol.is_argument else "locals"]
                pattern = pattern_of(lambda s=symbol: s.value(frame))
                patterns.setdefault(symbol.name, []).append(pattern)
        block = None if block.function else block.superblock
    return found


def main():
    gdb.execute("set backtrace past-main on")
    frames = []
    frame = gdb.newest_frame()
    while frame:
        if frame.type() != gdb.TAILCALL_FRAME:
            frames.append({**variables_of(frame), "address": frame.pc()})
        frame = frame.older()
    print("FRAMES", json.dumps(frames))


main()
