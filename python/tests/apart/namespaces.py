"""A Harbor environment for machines without Docker: a folder as the root, in Linux namespaces with no network.

It plays a Dockerfile's COPY and RUN lines. This machine's programs stand in for the base image and its packages.
"""

import asyncio
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

UNSHARE = ["unshare", "--map-root-user", "--mount", "--net"]
ENTER = """
for folder in usr etc dev; do mount --rbind "/$folder" "$1/$folder"; done
exec chroot "$1" sh -c "$2"
"""


def available():
    return shutil.which("unshare") and subprocess.run([*UNSHARE, "true"], capture_output=True).returncode == 0


class Namespaces(BaseEnvironment):
    @staticmethod
    def type():
        return "namespaces"

    @property
    def capabilities(self):
        return EnvironmentCapabilities(disable_internet=True)

    def _validate_definition(self):
        assert (self.environment_dir / "Dockerfile").is_file()

    async def start(self, force_build):
        self.root = Path(tempfile.mkdtemp(dir=self.trial_paths.trial_dir.parent))
        self.workdir = "/"
        for folder in ["usr", "etc", "dev", "tmp", "logs/agent", "logs/verifier", "logs/artifacts"]:
            (self.root / folder).mkdir(parents=True)
        for folder in ["bin", "sbin", "lib", "lib64"]:
            (self.root / folder).symlink_to(f"usr/{folder}")
        for line in (self.environment_dir / "Dockerfile").read_text().splitlines():
            await self.build(*line.partition(" ")[::2])

    async def build(self, instruction, rest):
        if instruction == "COPY":
            *sources, target = rest.split()
            for source in sources:
                place = target + source if target.endswith("/") else target
                await self.upload_file(self.environment_dir / source, place)
        elif instruction == "WORKDIR":
            self.workdir = rest
        elif instruction == "RUN" and not rest.startswith("apt-get"):
            ended = await self.exec(rest)
            assert ended.return_code == 0, ended.stderr
        else:
            assert instruction in {"", "#", "FROM", "RUN"}

    async def stop(self, delete):
        shutil.rmtree(self.root)

    def inside(self, path):
        return self.root / str(path).lstrip("/")

    async def upload_file(self, source_path, target_path):
        self.inside(target_path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source_path, self.inside(target_path))

    async def upload_dir(self, source_dir, target_dir):
        shutil.copytree(source_dir, self.inside(target_dir), symlinks=True, dirs_exist_ok=True)

    async def download_file(self, source_path, target_path):
        shutil.copy(self.inside(source_path), target_path, follow_symlinks=False)

    async def download_dir(self, source_dir, target_dir):
        shutil.copytree(self.inside(source_dir), target_dir, symlinks=True, dirs_exist_ok=True)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        script = f"cd {cwd or self.workdir} && {command}"
        ended = await asyncio.to_thread(
            subprocess.run,
            [*UNSHARE, "sh", "-ec", ENTER, "sh", os.fspath(self.root), script],
            env={"PATH": "/usr/sbin:/usr/bin", **(env or {})},
            capture_output=True,
            text=True,
            timeout=timeout_sec or 120,
        )
        return ExecResult(stdout=ended.stdout, stderr=ended.stderr, return_code=ended.returncode)
