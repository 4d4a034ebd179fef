"""A file system that can be filled, seen only by the programs that are started to see it."""

import contextlib
import os
import subprocess
from pathlib import Path

from support.needs import need_root


class SmallDisk:
    def __init__(self, sonde, size="16m"):
        need_root("mounting a file system")
        self.path = sonde.folder / "disk"
        self.path.mkdir()
        script = f"mount -t tmpfs -o size={size} none disk && echo mounted && exec cat"
        holder = sonde.spawn("unshare", "--mount", "sh", "-c", script, stdin=subprocess.PIPE)
        assert holder.stdout.readline() == "mounted\n", holder.stderr.read()
        self.launcher = ("nsenter", "--mount", "--target", holder.pid)
        self.path_from_outside = Path(f"/proc/{holder.pid}/root{self.path}")
        self._filler = self.path_from_outside / "filler"

    def fill(self):
        with self._filler.open("ab", buffering=0) as filler, contextlib.suppress(OSError):
            while filler.write(bytes(65536)):
                pass

    def free(self):
        os.truncate(self._filler, 0)
