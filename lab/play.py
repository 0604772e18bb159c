"""Plays one story, and keeps its evidence and its truth."""

import importlib
import shutil
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from lab import machine
from lab.base import Base
from lab.host import Host
from lab.truth import Truth

STORIES = Path(__file__).parent / "stories"
HELD = "held/"


@dataclass(frozen=True)
class Evidence:
    """The folder that a story fills."""

    folder: Path

    @property
    def disk(self) -> Path:
        return self.folder / "disk.qcow2"

    @property
    def memory(self) -> Path:
        return self.folder / "memory.elf"

    @property
    def logs(self) -> Path:
        return self.folder / "logs.tar.gz"

    @property
    def truth(self) -> Path:
        """Written last, so a story that has it was played to its end."""
        return self.folder / "truth.json"


def story_names() -> list[str]:
    """Every story, by its file's path under stories."""
    return sorted(file.relative_to(STORIES).with_suffix("").as_posix() for file in STORIES.rglob("[a-z]*.py"))


def play(name: str, base: Base, evidence: Evidence) -> None:
    story = importlib.import_module("lab.stories." + name.replace("/", "."))
    shutil.rmtree(evidence.folder, ignore_errors=True)
    evidence.folder.mkdir(parents=True)
    first_boot = base.installed() + timedelta(hours=6)
    with (
        machine.start(base, first_boot, evidence.folder / "console.log") as guest,
        (evidence.folder / "transcript.txt").open("w", buffering=1) as transcript,
    ):
        host = Host(guest, base, name, transcript)
        story.play(host)
        evidence.logs.write_bytes(host.finish())
        captured = host.now()
        guest.capture(evidence.memory, evidence.disk)
    Truth(name, " ".join((story.__doc__ or "").split()), host.steps, captured).write(evidence.truth)
