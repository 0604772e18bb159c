"""truth.json: what happened in a story, and when."""

import json
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path


@dataclass(frozen=True)
class Step:
    """One act of an intruder."""

    what: str
    # A finding names the step if it holds every word of any one of these lists.
    values: list[list[str]]
    start: datetime
    end: datetime
    # What the step left goes on making records, as a job or a process does.
    lasting: bool = False


@dataclass(frozen=True)
class Truth:
    """A clean host has no steps. The first step of an intrusion is its way in."""

    story: str
    summary: str
    steps: list[Step]
    captured: datetime
    labels: str = "model-labelled"

    def write(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=2, default=datetime.isoformat) + "\n")

    @classmethod
    def read(cls, path: Path) -> "Truth":
        fields = json.loads(path.read_text())
        steps = [Step(**step | _times(step, "start", "end")) for step in fields["steps"]]
        return cls(**fields | _times(fields, "captured") | {"steps": steps})


def _times(fields: dict[str, str], *names: str) -> dict[str, datetime]:
    return {name: datetime.fromisoformat(fields[name]) for name in names}
