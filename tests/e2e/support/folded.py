"""Profiles of a known shape, written as folded stacks."""


def write_folded(sonde, stacks, name="profile.folded"):
    """`stacks` maps "root;...;leaf", as text or bytes, to a count."""
    path = sonde.folder / name
    path.parent.mkdir(exist_ok=True)
    lines = [
        (stack if isinstance(stack, bytes) else stack.encode()) + b" %d\n" % count
        for stack, count in stacks.items()
    ]
    path.write_bytes(b"".join(lines))
    return path
