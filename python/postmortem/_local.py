"""Runs a server for the length of a `with` block."""

import os
import re
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from postmortem._binary import find_binary

_START_SECONDS = 30
_STOP_SECONDS = 15
_LISTENING = re.compile(r"listening grpc=(\S+) http=([^,\s]+)")


@dataclass(frozen=True)
class LocalServer:
    address: str
    """The gRPC address, for Client and AsyncClient."""
    url: str
    """The base URL of the HTTP routes."""
    pid: int


@contextmanager
def local_server(
    *,
    world_key: str | None = None,
    grader_token: str | None = None,
    flags: Sequence[str] = (),
    binary: str | os.PathLike[str] = "postmortem",
) -> Iterator[LocalServer]:
    """Run `postmortem serve` on free loopback ports, with any further flags.

    The server stops when the block ends, or when this process dies. Unless `binary` names another, it is the binary
    that was installed with this package, or failing that the one on PATH.
    """
    program = find_binary(binary)
    # Secrets go through the environment, which other users cannot list as they can arguments.
    secrets = {"POSTMORTEM_WORLD_KEY": world_key, "POSTMORTEM_GRADER_TOKEN": grader_token}
    process = subprocess.Popen(
        [program, "serve", "--grpc=127.0.0.1:0", "--http=127.0.0.1:0", "--exit-with-stdin", *flags],
        env=os.environ | {name: value for name, value in secrets.items() if value is not None},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,  # so Ctrl-C in a notebook or a REPL interrupts the caller only
    )
    with process:
        try:
            yield _wait_until_listening(process)
        finally:
            process.terminate()
            try:
                process.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()


def _wait_until_listening(process: subprocess.Popen[str]) -> LocalServer:
    assert process.stdout is not None
    watchdog = threading.Timer(_START_SECONDS, process.kill)
    watchdog.start()
    try:
        listening = _LISTENING.match(process.stdout.readline())
    finally:
        watchdog.cancel()
    if listening is None:
        raise RuntimeError("`postmortem serve` did not start; its message is on standard error")
    return LocalServer(address=listening[1], url=f"http://{listening[2]}", pid=process.pid)
