"""Runs one QEMU guest with no network device, and talks to the agent inside it."""

import base64
import json
import os
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO, cast

from lab.base import Base

GUEST_FILES = Path(__file__).parent / "guest"
MEMORY_MIB = 384
REPLY_SECONDS = 900
# init_on_free wipes most of the story's text from memory. The last two options speed up emulation:
# QEMU translates a program again for each address that it is loaded at.
KERNEL_LINE = "root=/dev/vda1 rw quiet console=ttyS0 init_on_free=1 mitigations=off norandmaps"

# Takes the place of the last script of Debian's initial RAM disk, and runs the agent just before systemd.
START_AGENT = b"""/scripts/init-bottom/udev "$@"
mount -t proc proc /root/proc
chroot /root /usr/bin/python3 -IB - < /agent
umount /root/proc
"""


class LabError(Exception):
    """The guest did not do what a story asked of it."""


class Machine:
    """A running guest."""

    def __init__(self, agent: BinaryIO, monitor: BinaryIO, overlay: Path) -> None:
        self._agent = agent
        self._monitor = monitor
        self._overlay = overlay
        _receive(monitor)
        self._command("qmp_capabilities")
        _receive(agent)

    def ask(self, action: str, **arguments: object) -> Any:
        _send(self._agent, [action, arguments])
        return _receive(self._agent)

    def attempt(self, script: str, stdin: bytes = b"") -> tuple[int, bytes]:
        """Runs a script as the guest's root, and returns its status and output."""
        reply = self.ask("run", script=script, stdin=base64.b64encode(stdin).decode())
        return reply["status"], base64.b64decode(reply["output"])

    def run(self, script: str, stdin: bytes = b"") -> bytes:
        status, output = self.attempt(script, stdin)
        if status:
            raise LabError(f"status {status} from:\n{script}\n{output.decode(errors='replace')}")
        return output

    def capture(self, memory: Path, disk: Path) -> None:
        """Ends the agent, stops the guest where it is, and copies its memory and disk."""
        _send(self._agent, ["leave", {}])
        while not _is_port_closed(_receive(self._monitor)):
            pass
        self._command("stop")
        self._command("dump-guest-memory", paging=False, protocol=f"file:{memory.resolve()}")
        memory.chmod(0o644)
        subprocess.run(["qemu-img", "convert", "--force-share", "-O", "qcow2", self._overlay, disk], check=True)

    def _command(self, name: str, **arguments: object) -> None:
        _send(self._monitor, {"execute": name, "arguments": arguments})
        while "return" not in (reply := _receive(self._monitor)):
            if "error" in reply:
                raise LabError(f"QEMU refused {name}: {reply['error']['desc']}")


@contextmanager
def start(base: Base, clock: datetime, console: Path, kernel_options: str = "") -> Iterator[Machine]:
    """Starts a guest on an overlay of the base image. It waits, just before systemd, until it is asked to boot."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=base.folder))).resolve()
        overlay = scratch / "overlay.qcow2"
        backing = ["-b", str(base.disk.resolve()), "-F", "raw"]
        subprocess.run(["qemu-img", "create", "-q", "-f", "qcow2", *backing, overlay], check=True)
        initrd = scratch / "initrd"
        added = {"agent": (GUEST_FILES / "agent.py").read_bytes(), "scripts/init-bottom/ORDER": START_AGENT}
        initrd.write_bytes(_padded(base.initrd.read_bytes()) + _cpio(added))

        agent, agent_end = socket.socketpair()
        monitor, monitor_end = socket.socketpair()
        kernel_line = f"{KERNEL_LINE} {kernel_options}".strip()
        options = [
            ("-nic", "none"),
            ("-display", "none"),
            ("-machine", "accel=kvm:tcg" if _has_kvm() else "accel=tcg"),
            ("-cpu", "qemu64,+rdrand,-svm"),
            ("-m", str(MEMORY_MIB)),
            ("-rtc", f"base={clock:%Y-%m-%dT%H:%M:%S}"),
            ("-kernel", str(base.kernel)),
            ("-initrd", str(initrd)),
            ("-append", kernel_line),
            ("-drive", f"file={overlay},if=virtio,cache=writeback"),
            ("-serial", f"file:{console}"),
            ("-chardev", f"socket,id=agent,fd={agent_end.fileno()}"),
            ("-device", "virtio-serial"),
            ("-device", "virtserialport,chardev=agent,id=agent"),
            ("-chardev", f"socket,id=monitor,fd={monitor_end.fileno()}"),
            ("-mon", "monitor,mode=control"),
        ]
        command = ["qemu-system-x86_64", "-nodefaults", "-no-reboot", *(word for pair in options for word in pair)]
        with agent_end, monitor_end:
            qemu = stack.enter_context(subprocess.Popen(command, pass_fds=[agent_end.fileno(), monitor_end.fileno()]))
        stack.callback(qemu.kill)
        yield Machine(_stream(stack, agent), _stream(stack, monitor), overlay)


def _has_kvm() -> bool:
    """Some virtual machines offer /dev/kvm without the processor's support, and a stock kernel stops under it."""
    flags = set(Path("/proc/cpuinfo").read_text().split())
    return bool(flags & {"vmx", "svm"}) and os.access("/dev/kvm", os.W_OK)


def _stream(stack: ExitStack, connection: socket.socket) -> BinaryIO:
    stack.enter_context(connection).settimeout(REPLY_SECONDS)
    return cast(BinaryIO, stack.enter_context(connection.makefile("rwb")))


def _send(stream: BinaryIO, message: object) -> None:
    stream.write(json.dumps(message).encode() + b"\n")
    stream.flush()


def _receive(stream: BinaryIO) -> Any:
    line = stream.readline()
    if not line:
        raise LabError("the guest ended early: see console.log")
    return json.loads(line)


def _is_port_closed(event: dict[str, Any]) -> bool:
    return event.get("event") == "VSERPORT_CHANGE" and not event["data"]["open"]


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)


def _cpio(files: dict[str, bytes]) -> bytes:
    """An archive in the "newc" format, which the kernel unpacks over the one before it."""
    archive = b""
    for inode, (name, content) in enumerate([*files.items(), ("TRAILER!!!", b"")]):
        fields = (inode, 0o100644, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name) + 1, 0)
        header = "070701" + "".join(f"{field:08x}" for field in fields)
        archive += _padded(f"{header}{name}\0".encode()) + _padded(content)
    return archive
