"""Builds a wheel and an archive for each platform into dist/, with their checksums. `make dist` runs it."""

import hashlib
import io
import os
import tarfile
from datetime import datetime, timezone
from pathlib import Path
from zipfile import ZipFile

from hatchling.build import build_wheel

from tools.hatch_build import NOTICES, PLATFORM_VARIABLE, WHEEL_TAGS

DIST = Path("dist")
CHECKSUMS = DIST / "SHA256SUMS"


def main() -> None:
    DIST.mkdir(exist_ok=True)
    for stale in [*DIST.glob("postmortem-*"), CHECKSUMS]:
        stale.unlink(missing_ok=True)
    for target in WHEEL_TAGS:
        os.environ[PLATFORM_VARIABLE] = target
        wheel = DIST / build_wheel(str(DIST))
        print(wheel, write_archive(wheel, target), sep="\n", flush=True)
    CHECKSUMS.write_text("".join(checksum_line(file) for file in sorted(DIST.glob("postmortem-*"))))
    print(CHECKSUMS)


def write_archive(wheel: Path, target: str) -> Path:
    """Pack the wheel's own binary for those who want no Python."""
    release = "-".join(wheel.name.split("-")[:2])
    with ZipFile(wheel) as packed:
        binary = packed.getinfo(f"{release}.data/scripts/postmortem")
        contents = {
            "postmortem": packed.read(binary),
            NOTICES: packed.read(f"{release}.dist-info/extra_metadata/{NOTICES}"),
            "LICENSE": Path("LICENSE").read_bytes(),
            "README.md": Path("README.md").read_bytes(),
        }
    folder = f"{release}-{target.replace('/', '-')}"
    path = DIST / f"{folder}.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        for name, content in contents.items():
            entry = tarfile.TarInfo(f"{folder}/{name}")
            entry.size = len(content)
            entry.mode = 0o755 if name == "postmortem" else 0o644
            entry.mtime = int(datetime(*binary.date_time, tzinfo=timezone.utc).timestamp())
            archive.addfile(entry, io.BytesIO(content))
    return path


def checksum_line(file: Path) -> str:
    return f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n"


if __name__ == "__main__":
    main()
