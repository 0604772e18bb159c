"""Finds the postmortem binary."""

import csv
import os
import shutil
from importlib import metadata
from pathlib import Path

NAME = "postmortem"

_SITE = Path(__file__).parent.parent
_ON_PATH = "run `go install ./cmd/postmortem` in a checkout, and put the bin folder of `go env GOPATH` on PATH"
# pip keeps the wheel that it built without Go, and would install that again.
_MISSING = f"""\
cannot find the `postmortem` binary, which runs the server. It is not on PATH.
This package was installed without it, as happens when Go is missing or too old, or the install is editable.
Do one of these:
- install Go 1.26 or later, and repeat the `pip install` command with `--force-reinstall --no-cache-dir` and no `-e`
- install a wheel that was built for this platform
- {_ON_PATH}"""


def find_binary(binary: str | os.PathLike[str]) -> str:
    """Give the program to run. By default the package's own comes first, since one on PATH may be of any version."""
    if binary == NAME:
        program = _installed_binary() or shutil.which(NAME)
        problem = _MISSING
    else:
        program = shutil.which(os.fspath(binary))
        problem = f"cannot find {os.fspath(binary)!r}; correct that name, or {_ON_PATH}"
    if program is None:
        raise FileNotFoundError(problem)
    return program


def _installed_binary() -> str | None:
    """Give the binary that came in the same wheel as this file, from the installer's record of where it went."""
    for distribution in metadata.distributions(name=NAME, path=[str(_SITE)]):
        # Not distribution.files, which leaves out a file that has moved.
        for path, _, size in csv.reader((distribution.read_text("RECORD") or "").splitlines()):
            if Path(path).name != NAME:
                continue
            # `pip install --target` moves scripts to bin/ after it has recorded them. Their recorded path then
            # leads out of the target, perhaps to another version, which the size tells apart.
            for candidate in [_SITE / "bin" / NAME, _SITE / path]:
                if candidate.is_file() and str(candidate.stat().st_size) == size:
                    return str(candidate.resolve())
    return None
