"""Finding the lines of test programs that end in a comment `// line: NAME`."""

from pathlib import Path

PROGRAMS = Path(__file__).parents[1] / "programs"


def marked_line(source, name):
    lines = (PROGRAMS / source).read_text().splitlines()
    return next(n for n, text in enumerate(lines, 1) if text.endswith(f"// line: {name}"))
