"""Answers the lab's requests over a virtual serial port, one line of JSON each.

It starts from the initial RAM disk and ends before the evidence is taken, so it is neither on the disk nor in the list
of processes.
"""

import base64
import contextlib
import fcntl
import json
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
import time
from pathlib import Path
from typing import Any

# The audit rules leave out whatever this group does.
LAB_GROUP = 64999
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin", "HOME": "/root", "TERM": "xterm", "PYTHONDONTWRITEBYTECODE": "1"}


def run(script: str, stdin: str) -> dict[str, Any]:
    # A pipe would stay open in whatever the script leaves running.
    with os.fdopen(os.memfd_create("output"), "w+b") as output:
        done = subprocess.run(
            ["bash", "-ec", script], input=base64.b64decode(stdin), stdout=output, stderr=output, env=ENVIRONMENT
        )
        output.seek(0)
        return {"status": done.returncode, "output": base64.b64encode(output.read()).decode()}


def open_terminal(script: str) -> int:
    pid, terminal = pty.fork()
    if pid == 0:
        os.execve("/bin/bash", ["bash", "-ec", script], ENVIRONMENT)
    # Tall enough that no pager waits for a key.
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 300, 250, 0, 0))
    return terminal


def press(terminal: int, keys: str, until: str, seconds: float) -> dict[str, Any]:
    """Types the keys, then reads until the pattern appears, the terminal closes or the time is up."""
    os.write(terminal, keys.encode())
    seen = ""
    deadline = time.monotonic() + seconds
    while select.select([terminal], [], [], max(0, deadline - time.monotonic()))[0]:
        try:
            seen += os.read(terminal, 65536).decode(errors="replace")
        except OSError:
            os.close(terminal)
            return {"output": seen, "state": "closed"}
        if re.search(until, seen):
            return {"output": seen, "state": "matched"}
    return {"output": seen, "state": "waiting"}


def clock(at_least: float, forward: float) -> float:
    """Steps the clock, never backwards."""
    now = time.time()
    target = max(at_least, now + forward)
    if target > now:
        time.clock_settime(time.CLOCK_REALTIME, target)
        # cron sleeps through a step. A child's signal makes it look at the clock, and it logs nothing.
        with contextlib.suppress(OSError, ValueError):
            os.kill(int(Path("/run/crond.pid").read_text()), signal.SIGCHLD)
    return time.time()


def boot() -> None:
    """Lets the initial RAM disk go on to start systemd."""
    if os.fork():
        os._exit(0)
    os.setsid()
    os.setgid(LAB_GROUP)


def leave() -> None:
    os.sync()
    os._exit(0)


def main() -> None:
    actions: dict[str, Any] = {action.__name__: action for action in (run, open_terminal, press, clock, boot, leave)}
    subprocess.run(["modprobe", "virtio_console"], env=ENVIRONMENT, check=True)
    while not (ports := list(Path("/dev").glob("vport*p1"))):
        time.sleep(0.05)
    port = os.open(ports[0], os.O_RDWR)
    with os.fdopen(port, "rb") as requests, os.fdopen(os.dup(port), "wb") as replies:
        replies.write(b"null\n")
        replies.flush()
        for line in requests:
            action, arguments = json.loads(line)
            replies.write(json.dumps(actions[action](**arguments)).encode() + b"\n")
            replies.flush()


if __name__ == "__main__":
    main()
