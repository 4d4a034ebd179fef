"""A terminal to type in and to read, from a tmux server of the test's own."""

import shlex

from support.needs import need_tools
from support.truth import wait_until


class Terminal:
    """Runs a shell script. The runner ends the server with the test."""

    def __init__(self, sonde, script, columns=100, rows=24):
        need_tools("tmux")
        self.sonde = sonde
        socket = sonde.folder / "tmux.socket"
        self.tmux = ["tmux", "-u", "-f", "/dev/null", "-S", socket]
        self.server = sonde.spawn(*self.tmux, "-D", env={"SHELL": "/bin/sh"})
        wait_until(lambda: sonde.execute(*self.tmux, "-N", "list-keys", status=None).stdout, "tmux")
        command = f"sonde={shlex.quote(str(sonde.path))}; {script}; read line"
        self._run("new-session", "-d", "-x", columns, "-y", rows, "-c", sonde.folder, command)

    def _run(self, *words):
        return self.sonde.execute(*self.tmux, "-N", *words).stdout

    def text(self, *flags):
        return self._run("capture-pane", "-p", *flags)

    def wait_for(self, *words):
        """Returns the screen once it shows all of `words`."""

        def screen_with_words():
            screen = self.text()
            return screen if all(word in screen for word in words) else None

        return wait_until(screen_with_words, f"{words} on the screen")

    def press(self, *keys):
        self._run("send-keys", *keys)

    def resize(self, columns, rows):
        self._run("resize-window", "-x", columns, "-y", rows)

    def state(self, name):
        return self._run("display-message", "-p", f"#{{{name}}}").strip()
