"""Hatchling's build hook: compiles the binary into the wheel, as the script `postmortem`.

POSTMORTEM_WHEEL_PLATFORM picks another platform than this machine's, or with "none" a wheel that is only the client.
"""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PLATFORM_VARIABLE = "POSTMORTEM_WHEEL_PLATFORM"
NOTICES = "THIRD_PARTY_NOTICES.txt"
# On Linux the binary is static, so it suits glibc and musl alike. Go 1.26 needs macOS 12.
WHEEL_TAGS = {
    "linux/amd64": "manylinux2014_x86_64.manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux2014_aarch64.manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
}

_COMMAND = "./cmd/postmortem"
_GO_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_NOTICE_WORDS = ("LICENSE", "LICENCE", "COPYING", "NOTICE", "PATENTS")

_NO_GO = """\
postmortem: Go is not on PATH, or is too old, so this installs the Python client without the `postmortem` binary.
To get the binary, install Go 1.26 or later, and repeat this command with --force-reinstall --no-cache-dir."""
_GO_FAILED = f"""\
postmortem: Go could not build the binary; its message is above.
To install only the Python client, set {PLATFORM_VARIABLE}=none."""


class BinaryHook(BuildHookInterface):  # type: ignore[type-arg]  # its parameters differ between hatchling's versions
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # An editable install follows the sources, which a compiled binary would fall behind.
        target = None if version == "editable" else choose_platform(Path(self.root))
        if target is None:
            return
        # This holds the folder until hatchling has packed it and ends.
        self._scratch = tempfile.TemporaryDirectory()
        binary = Path(self._scratch.name, "postmortem")
        notices = Path(self._scratch.name, NOTICES)
        root = Path(self.root)
        compile_binary(root, target, self.metadata.version + commit_suffix(root), binary)
        notices.write_bytes(licence_notices(root, target))
        build_data["tag"] = f"py3-none-{WHEEL_TAGS[target]}"
        build_data["pure_python"] = False
        build_data["shared_scripts"][str(binary)] = binary.name
        build_data["extra_metadata"][str(notices)] = notices.name


def choose_platform(root: Path) -> str | None:
    """Give the platform to compile for, or None for a wheel without the binary."""
    asked = os.environ.get(PLATFORM_VARIABLE)
    if asked == "none":
        return None
    if asked in WHEEL_TAGS:
        return asked
    if asked:
        sys.exit(f"postmortem: {PLATFORM_VARIABLE} is {asked!r}; use one of {', '.join(WHEEL_TAGS)}, none")
    machine = platform.machine()
    native = f"{sys.platform}/{_GO_ARCHITECTURES.get(machine, machine)}"
    if native not in WHEEL_TAGS:
        warn(f"postmortem: there is no binary for {native}, so this installs only the Python client.")
        return None
    if not has_usable_go(root):
        warn(_NO_GO)
        return None
    return native


def has_usable_go(root: Path) -> bool:
    """A Go that is older than go.mod asks, and cannot fetch a newer one, fails to read that file."""
    if shutil.which("go") is None:
        return False
    return subprocess.run(["go", "list", "-m"], cwd=root, stdout=subprocess.DEVNULL).returncode == 0


def warn(message: str) -> None:
    print(message, file=sys.stderr)
    # pip and uv hide what a successful build prints, so tell the terminal too, if there is one.
    if not sys.stderr.isatty():
        with suppress(OSError), Path("/dev/tty").open("w") as terminal:
            print(f"\n{message}", file=terminal)


def commit_suffix(root: Path) -> str:
    """Name the commit, as in "+9b220d6" or "+9b220d6-dirty". An unpacked sdist has none."""
    if not (root / ".git").exists() or shutil.which("git") is None:
        return ""
    describe = ["git", "describe", "--always", "--dirty", "--exclude=*"]
    commit = subprocess.run(describe, cwd=root, capture_output=True, text=True).stdout.strip()
    return f"+{commit}" if commit else ""


def compile_binary(root: Path, target: str, version: str, binary: Path) -> None:
    link_flags = f"-ldflags=-s -w -X main.packagedVersion={version}"
    go(root, target, "build", "-trimpath", "-buildvcs=false", link_flags, "-o", str(binary), _COMMAND)


def go(root: Path, target: str, *arguments: str) -> str:
    system, architecture = target.split("/")
    settings = {"CGO_ENABLED": "0", "GOOS": system, "GOARCH": architecture, "GOWORK": "off"}
    # The wheel's tag promises every processor of the architecture, whatever this machine's Go is set to.
    settings |= {"GOAMD64": "v1", "GOARM64": "v8.0"}
    try:
        return subprocess.check_output(["go", *arguments], cwd=root, env=os.environ | settings, text=True)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"{error}\n{_GO_FAILED}")


def licence_notices(root: Path, target: str) -> bytes:
    """Gather the licences of Go and of every third-party package that the binary links."""
    go_root = Path(go(root, target, "env", "GOROOT").strip())
    files = {f"go/{file.name}": file for file in notice_files(go_root)}
    template = "{{if and .Module (not .Module.Main)}}{{.Module.Path}}\t{{.Module.Dir}}\t{{.Dir}}{{end}}"
    for line in go(root, target, "list", "-buildvcs=false", "-deps", "-f", template, _COMMAND).splitlines():
        module, module_folder, package_folder = line.split("\t")
        # A package may have a licence of its own, below its module's.
        package = Path(package_folder).relative_to(module_folder)
        for folder in [package, *package.parents]:
            for file in notice_files(module_folder / folder):
                files[f"{module}/{file.relative_to(module_folder)}"] = file
    return b"".join(f"==== {name} ====\n\n".encode() + files[name].read_bytes() + b"\n" for name in sorted(files))


def notice_files(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if any(word in path.name for word in _NOTICE_WORDS):
            yield from filter(Path.is_file, [path, *path.glob("*")])
