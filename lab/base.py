"""Builds the Debian 12 image that every story starts from, with its kernel and a few spare packages."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from datetime import datetime, time, timedelta, timezone
from pathlib import Path

PACKAGES = """
    linux-image-cloud-amd64 systemd-sysv udev dbus libpam-systemd kmod tzdata ca-certificates
    openssh-server sudo cron at logrotate rsyslog auditd nginx php-fpm php-cli python3 python3-venv
    curl wget git rsync iproute2 iputils-ping nftables procps psmisc less nano file xz-utils
    netcat-openbsd libcap2-bin openssl sqlite3
"""
# What a story can install from the repository that the guest serves to itself.
SPARE_PACKAGES = "htop tree jq tmux ncdu zip unzip lsof strace socat redis-server fail2ban tcpdump"

DISK_MIB = 2048
PARTITION_OFFSET = 1 << 20


@dataclass(frozen=True)
class Base:
    """The folder that holds the built image."""

    folder: Path

    @property
    def disk(self) -> Path:
        return self.folder / "disk.raw"

    @property
    def kernel(self) -> Path:
        return self.folder / "vmlinuz"

    @property
    def initrd(self) -> Path:
        return self.folder / "initrd.img"

    @property
    def repository(self) -> Path:
        return self.folder / "repository"

    @property
    def stamp(self) -> Path:
        """Written last. It holds the time at which the image seems to have been installed."""
        return self.folder / "installed"

    def installed(self) -> datetime:
        return datetime.fromisoformat(self.stamp.read_text())


def build(base: Base) -> None:
    shutil.rmtree(base.folder, ignore_errors=True)
    base.repository.mkdir(parents=True)
    tree = base.folder / "tree"
    installed = _monday_weeks_ago(3)
    _bootstrap(tree, base.repository, installed)
    _index(base.repository)
    shutil.copy(next(tree.glob("boot/vmlinuz-*")), base.kernel)
    shutil.copy(next(tree.glob("boot/initrd.img-*")), base.initrd)
    _write_disk(tree, base.disk, int(installed.timestamp()))
    shutil.rmtree(tree)
    base.stamp.write_text(installed.isoformat())


def _monday_weeks_ago(weeks: int) -> datetime:
    """Stories last up to two weeks, and must end before today."""
    today = datetime.now(timezone.utc).date()
    return datetime.combine(today - timedelta(weeks=weeks, days=today.weekday()), time(), timezone.utc)


def _bootstrap(tree: Path, repository: Path, installed: datetime) -> None:
    download = f"apt-get install --yes --download-only -o Dir::Cache::Archives=$SPARE {SPARE_PACKAGES}"
    subprocess.run(
        [
            "mmdebstrap",
            "--variant=important",
            "--include=" + ",".join(PACKAGES.split()),
            f'--customize-hook=APT_CONFIG="$MMDEBSTRAP_APT_CONFIG" {download}',
            "--customize-hook=echo '/dev/vda1 / ext4 errors=remount-ro 0 1' > \"$1/etc/fstab\"",
            "--customize-hook=echo 'nameserver 127.0.0.1' > \"$1/etc/resolv.conf\"",
            "bookworm",
            tree,
        ],
        env=os.environ | {"SOURCE_DATE_EPOCH": str(int(installed.timestamp())), "SPARE": str(repository.resolve())},
        check=True,
    )


def _index(repository: Path) -> None:
    shutil.rmtree(repository / "partial", ignore_errors=True)
    (repository / "lock").unlink(missing_ok=True)
    for package in list(repository.glob("*%*")):
        package.rename(package.with_name(package.name.replace("%3a", ".")))
    with (repository / "Packages").open("wb") as index:
        subprocess.run(["dpkg-scanpackages", "."], cwd=repository, stdout=index, check=True)


def _write_disk(tree: Path, disk: Path, installed: int) -> None:
    """Writes one ext4 partition, in which no file is newer than the installation."""
    files = [tree, *tree.rglob("*")]
    for file in files:
        modified = min(file.lstat().st_mtime, installed)
        os.utime(file, (installed, modified), follow_symlinks=False)

    with disk.open("wb") as image:
        image.truncate(DISK_MIB << 20)
    subprocess.run(["sfdisk", "--quiet", disk], input=f"{PARTITION_OFFSET // 512},,L,*\n", text=True, check=True)
    clock = os.environ | {"E2FSPROGS_FAKE_TIME": str(installed)}
    layout = ["-t", "ext4", "-E", f"offset={PARTITION_OFFSET}"]
    subprocess.run(["mke2fs", "-q", *layout, "-d", tree, disk, f"{DISK_MIB - 1}M"], env=clock, check=True)

    # mke2fs copies each file's change time, which only debugfs can set.
    script = "".join(f'sif "/{file.relative_to(tree)}" ctime @{installed}\n' for file in files)
    debugfs = ["debugfs", "-w", "-f", "-", f"{disk}?offset={PARTITION_OFFSET}"]
    subprocess.run(debugfs, input=script, text=True, env=clock, stdout=subprocess.DEVNULL, check=True)
