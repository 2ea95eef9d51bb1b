"""A real terminal, in a tmux server of its own."""

import os
import shlex
import subprocess
import tempfile

from . import needs
from .commands import until


class Terminal:
    """A shell that a test types into, and whose screen it reads."""

    def __init__(self, width=80, height=24, environment=os.environ):
        self._folder = tempfile.TemporaryDirectory(prefix="mclnn")
        self._environment = {**environment, "LC_ALL": "C.UTF-8"}
        self._environment["PATH"] = f"{needs.BIN}{os.pathsep}{os.environ['PATH']}"
        self._environment.pop("NO_COLOR", None)
        self._tmux("new-session", "-d", "-x", width, "-y", height, "env PS1=% sh")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._tmux("kill-server")
        self._folder.cleanup()

    def _tmux(self, *arguments):
        command = [needs.program("tmux"), "-f", os.devnull, "-S", f"{self._folder.name}/socket"]
        command += map(str, arguments)
        return subprocess.check_output(command, env=self._environment, encoding="utf-8")

    def enter(self, *words):
        self.press(shlex.join(map(str, words)), "Enter")

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def show(self, path):
        """Has the terminal take a file's bytes, as if a program had written them."""
        self.enter("sh", "-c", f"clear; cat {shlex.quote(str(path))}; sleep 100")

    def record(self, path):
        """Keeps all that is written to the terminal, even what is shown only for a moment."""
        self._tmux("pipe-pane", f"cat > {shlex.quote(str(path))}")

    def screen(self, colours=False):
        return self._tmux("capture-pane", "-p", *["-e", "-N"] * colours)

    def expect(self, *texts, seconds=40):
        """Waits until all of `texts` are on the screen together, and gives the screen."""

        def shown():
            screen = self.screen()
            return all(text in screen for text in texts) and screen

        return until(shown, seconds, self.screen)

    def is_restored(self):
        return self._tmux("display", "-p", "#{alternate_on} #{cursor_flag}").strip() == "0 1"

    def pid(self):
        return int(self._tmux("display", "-p", "#{pane_pid}"))
