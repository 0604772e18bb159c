"""Types into an interactive shell in the guest, as a person would."""

import re
import textwrap
from collections.abc import Callable
from typing import TextIO

from lab.machine import LabError, Machine

PROMPT = r"(?:\A|[\w~/\-\n\r])[$#] (?:\x1b\[K)*\Z"
ASKS_PASSWORD = r"assword[^\n]*: \Z"
ESCAPES = re.compile(r"\x1b(?:\][^\a]*\a|\[[0-9;?]*[A-Za-z]|\(B|[=>78])|\r")
COMMAND_SECONDS = 150

# nano's keys.
GO_TO_END = "\x1b/"
SAVE = "\x0f"
LEAVE = "\x18"


class Terminal:
    """A terminal on a remote machine, whose shell runs on the story's host."""

    def __init__(
        self, machine: Machine, script: str, password: str, pause: Callable[[], None], transcript: TextIO
    ) -> None:
        self._machine = machine
        self._terminal = machine.ask("open_terminal", script=script)
        self.password = password
        self._pause = pause
        self._transcript = transcript
        self._closed = False

    def wait(self, until: str = PROMPT) -> None:
        self._press("", until)

    def run(self, commands: str) -> str:
        """Types each line at the prompt, gives the password when asked, and returns what was shown."""
        shown = ""
        for command in textwrap.dedent(commands).strip("\n").splitlines():
            self._pause()
            shown += self._enter(command, PROMPT)
        return shown

    def answer(self, command: str, *passwords: str) -> None:
        """Runs a command that asks for these passwords in turn."""
        self._pause()
        self._enter(command, ASKS_PASSWORD)
        for password in passwords:
            self._press(password + "\r", f"{ASKS_PASSWORD}|{PROMPT}")

    def edit(self, command: str, text: str) -> None:
        """Runs a command that opens nano, and adds the text at the end of the file."""
        self._pause()
        self._enter(command, "Write Out")
        self._pause()
        lines = textwrap.dedent(text).lstrip("\n").replace("\n", "\r")
        self._press(GO_TO_END + lines + SAVE, "File Name to Write")
        self._press("\r", "Wrote")
        self._press(LEAVE, PROMPT)

    def close(self) -> None:
        """Leaves every shell that is open, such as that of `sudo -i` and then the login's."""
        while not self._closed:
            self._pause()
            self._press("exit\r", PROMPT)

    def _enter(self, command: str, until: str) -> str:
        shown = self._press(command + "\r", rf"(?s)\n.*(?:{until}|{ASKS_PASSWORD})")
        if re.search(r"\[sudo\] password[^\n]*\Z", shown):
            shown += self._press(self.password + "\r", until)
        return shown

    def _press(self, keys: str, until: str) -> str:
        if self._closed:
            raise LabError(f"the terminal closed before {keys!r}: see transcript.txt")
        reply = self._machine.ask("press", terminal=self._terminal, keys=keys, until=until, seconds=COMMAND_SECONDS)
        shown = ESCAPES.sub("", reply["output"])
        self._transcript.write(shown)
        if reply["state"] == "waiting":
            raise LabError(f"no prompt after {keys!r}: {reply['output'][-500:]!r}")
        self._closed = reply["state"] == "closed"
        return shown
