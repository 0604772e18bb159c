"""Runs the investigator on a story's evidence."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from lab.machine import LabError
from lab.play import Evidence

KINDS = ("logs", "disk", "disk+memory")


def analyze(binary: Path, evidence: Evidence, kind: str, symbols: Path) -> dict[str, Any]:
    """Returns findings.json. The investigator is never shown the truth or the transcript."""
    arguments: dict[str, list[Path | str]] = {
        "logs": [evidence.logs],
        "disk": [evidence.disk],
        "disk+memory": [evidence.disk, evidence.memory, "--symbols", symbols],
    }
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Path(scratch, "case")
        command = [binary.resolve(), "analyze", *arguments[kind], "--out", workspace, "--json"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    # The exit status tells the verdict, so only the output shows a failure.
    if not done.stdout:
        raise LabError(f"{binary} gave no findings for {evidence.folder}: {done.stderr.strip()}")
    result: dict[str, Any] = json.loads(done.stdout)
    return result
