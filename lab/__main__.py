"""Plays the stories that have not been played, and scores the investigator on their evidence. See docs/lab.md."""

import argparse
import shutil
import sys
from pathlib import Path

from lab import base, report, symbols
from lab.analyze import KINDS, analyze
from lab.machine import LabError
from lab.play import HELD, Evidence, play, story_names
from lab.score import score
from lab.truth import Truth

BUILD_TOOLS = ("mmdebstrap", "dpkg-scanpackages", "sfdisk", "mke2fs", "debugfs")
PLAY_TOOLS = ("qemu-system-x86_64", "qemu-img")


def play_stories(out: Path, names: list[str], again: bool) -> None:
    _require(*PLAY_TOOLS)
    image = base.Base(out / "base")
    table = out / "symbols" / "linux" / "kernel.json"
    if not image.stamp.exists():
        _require(*BUILD_TOOLS)
        table.unlink(missing_ok=True)
        base.build(image)
    if not table.exists():
        symbols.write(image, table)
    for name in names:
        evidence = Evidence(out / name)
        if again or not evidence.truth.exists():
            print("Playing", name, flush=True)
            play(name, image, evidence)


def score_stories(out: Path, names: list[str], binary: Path, kind: str) -> None:
    if kind == "disk+memory":
        _require("vol")
    scores = []
    for name in names:
        evidence = Evidence(out / name)
        if not evidence.truth.exists():
            print(f"{name}: NOT PLAYED, and left out of the totals")
            continue
        scores.append(score(Truth.read(evidence.truth), analyze(binary, evidence, kind, out / "symbols")))
        print(report.details(scores[-1]), flush=True)
    if not scores:
        raise LabError(f"{out} holds nothing to score: play the stories first")
    print(f"\nEvidence: {kind}\n\n{report.totals(scores)}")


def _require(*tools: str) -> None:
    missing = [tool for tool in tools if not shutil.which(tool)]
    if missing:
        raise LabError(f"not on PATH: {', '.join(missing)}")


def _choose(names: list[str], held: bool | None) -> list[str]:
    """With no names, every story that is allowed. `held` allows only the held stories, only the others, or all."""
    allowed = [name for name in story_names() if held in (None, name.startswith(HELD))]
    for name in names:
        if name not in allowed:
            raise LabError(f"{name} is not one of: {', '.join(allowed)}")
    return names or allowed


def _parser() -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("stories", nargs="*", help="which stories (default: all)")
    shared.add_argument("--out", type=Path, default=Path("out/lab"), help="the folder of the image and the evidence")
    parser = argparse.ArgumentParser(prog="python -m lab", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    playing = commands.add_parser("play", parents=[shared], help="build the image if need be, and play stories")
    playing.add_argument("--again", action="store_true", help="also play those that have been played")
    scoring = commands.add_parser("score", parents=[shared], help="score the investigator on what has been played")
    scoring.add_argument("--binary", type=Path, default=Path("bin/postmortem"))
    scoring.add_argument("--evidence", choices=KINDS, default="disk+memory")
    scoring.add_argument("--held", action="store_true", help="score the held stories instead of the others")
    return parser


def main(arguments: list[str]) -> None:
    options = _parser().parse_args(arguments)
    try:
        if options.command == "play":
            play_stories(options.out, _choose(options.stories, None), options.again)
        else:
            score_stories(options.out, _choose(options.stories, options.held), options.binary, options.evidence)
    except (LabError, OSError) as error:
        sys.exit(f"lab: {error}")


if __name__ == "__main__":
    main(sys.argv[1:])
