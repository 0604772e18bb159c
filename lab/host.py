"""What a story is written with: a host, its clock, and the remote machines that reach it."""

import io
import random
import tarfile
import textwrap
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from shlex import quote
from typing import Literal, TextIO
from zoneinfo import ZoneInfo

from lab.base import Base
from lab.machine import GUEST_FILES, LabError, Machine
from lab.terminal import Terminal
from lab.truth import Step

ADDRESS = "10.20.0.15"
NEIGHBOURS = {"mirror": "10.20.0.5", "vault": "10.20.0.8", "db": "10.20.0.21", "git": "10.20.0.30"}
PROOF_SECONDS = 60

Logger = Literal["auditd", "rsyslog"]


@dataclass(frozen=True)
class Login:
    """An account, and where it is used from. With no key, the password opens it."""

    account: str
    address: str
    password: str = ""
    # The key's comment, by which the host makes it once and finds it again.
    key: str = ""

    def moved_to(self, address: str) -> "Login":
        return replace(self, address=address)


class Host:
    """A story first installs the host, then boots it. From then on it acts only from outside."""

    def __init__(self, machine: Machine, base: Base, seed: str, transcript: TextIO) -> None:
        self.random = random.Random(seed)
        self.steps: list[Step] = []
        self._machine = machine
        self._base = base
        self._transcript = transcript
        self._zone = ZoneInfo("UTC")
        self._daily = {"00:00"}
        self._keys: dict[str, tuple[bytes, str]] = {}
        self._sent_keys: set[str] = set()
        self._outside_pid = 0

    # Before the boot. These leave files and no log lines, as the making of an image does.

    def install(self, name: str, zone: str = "Etc/UTC", without: Sequence[Logger] = (), web: bool = True) -> None:
        self._zone = ZoneInfo(zone)
        self.write("/etc/audit/rules.d/site.rules", (GUEST_FILES / "audit.rules").read_text())
        neighbours = "".join(f"{address} {name}.corp.example\n" for name, address in NEIGHBOURS.items())
        self.write("/etc/hosts", f"127.0.0.1 localhost\n{ADDRESS} {name}.corp.example {name}\n{neighbours}")
        self.write("/etc/apt/sources.list", "deb [trusted=yes] http://mirror.corp.example/debian ./\n")
        self.prepare(f"""
            echo {name} > /etc/hostname
            hostname {name}
            echo LANG=C.UTF-8 > /etc/default/locale
            ln -sf /usr/share/zoneinfo/{zone} /etc/localtime
            echo {zone} > /etc/timezone
            rm /etc/ssh/ssh_host_*
            for kind in ed25519 ecdsa; do ssh-keygen -q -t $kind -N '' -f /etc/ssh/ssh_host_${{kind}}_key; done
            systemctl disable apt-daily.timer apt-daily-upgrade.timer
        """)
        if "auditd" in without:
            self.prepare("rm /etc/audit/rules.d/site.rules")
        if without:
            self.prepare(f"dpkg --log=/dev/null --purge {' '.join(without)}")
        if not web:
            self.prepare("systemctl disable nginx php8.2-fpm phpsessionclean.timer")

    def prepare(self, script: str) -> None:
        self._before_boot()
        self._machine.run(textwrap.dedent(script))

    def write(self, path: str, text: str, mode: str = "644", owner: str = "root") -> None:
        self._before_boot()
        self._machine.run(f"install -D -m {mode} -o {owner} -g {owner} /dev/stdin {path}", _file(text))

    def add_account(self, login: Login, groups: str = "") -> None:
        name = login.account
        self.prepare(f"useradd --create-home --shell /bin/bash --groups '{groups}' {name}")
        if login.password:
            self.prepare(f"usermod --password $(openssl passwd -6 {quote(login.password)}) {name}")
        if login.key:
            self.prepare(f"install -d -m 700 -o {name} -g {name} /home/{name}/.ssh")
            self.write(f"/home/{name}/.ssh/authorized_keys", self.public_key(login.key) + "\n", "600", name)

    def boot(self) -> None:
        self._machine.ask("boot")
        self._machine.run("until [ -S /run/systemd/private ]; do sleep 0.2; done; systemctl is-system-running --wait")
        outside = (GUEST_FILES / "outside.sh").read_text()
        self._outside_pid = int(self._machine.run(f"unshare --mount --net bash -ec {quote(outside)}"))
        self._machine.run(f"""
            ip address add {ADDRESS}/24 dev eth0
            ip link set eth0 up
            ip route add default via 10.20.0.1
        """)
        self._machine.run(self._outside("cat > /run/web.py"), (GUEST_FILES / "web.py").read_bytes())
        self._machine.run(self._outside("setsid python3 /run/web.py > /dev/null 2>&1 &"))
        self._machine.run(self._outside("\n".join(map(_add_address, NEIGHBOURS.values()))))

    def _before_boot(self) -> None:
        if self._outside_pid:
            raise LabError("after the boot, a story must reach its host from outside")

    # The clock.

    def now(self) -> datetime:
        return self._clock()

    def pause(self, seconds: float) -> None:
        self._clock(forward=seconds)

    def daily(self, clock_time: str) -> None:
        """Has the clock stop at this time of each day, so that the jobs that are then due do run."""
        self._daily.add(clock_time)

    def at(self, day: int, clock_time: str) -> None:
        """Steps to a local time. Day 0 is the Monday of the installation."""
        now = self.now()
        target = self._local(day, clock_time)
        if target < now:
            raise LabError(f"day {day} at {clock_time} has passed: it is {now.astimezone(self._zone)}")
        stops = sorted(self._local(earlier, stop) for earlier in range(day + 1) for stop in self._daily)
        for stop in stops:
            if now < stop < target:
                self._run_jobs(stop)
        self._clock(at_least=target.timestamp() + self.random.uniform(2, 50))

    def await_jobs(self, minutes: int) -> None:
        """Steps to the next run of the jobs that run every so many minutes."""
        period = minutes * 60
        self._run_jobs(datetime.fromtimestamp((self.now().timestamp() // period + 1) * period, timezone.utc))

    def _run_jobs(self, due: datetime) -> None:
        self._clock(at_least=due.timestamp() + 1)
        # A job that never ends is given up on.
        self._machine.run("""
            for try in $(seq 40); do
                sleep 1
                pgrep --parent $(< /run/crond.pid) || pgrep -x logrotate || break
            done
        """)

    def _local(self, day: int, clock_time: str) -> datetime:
        hour, minute = map(int, clock_time.split(":"))
        return (self._base.installed() + timedelta(days=day)).replace(hour=hour, minute=minute, tzinfo=self._zone)

    def _clock(self, at_least: float = 0, forward: float = 0) -> datetime:
        return datetime.fromtimestamp(self._machine.ask("clock", at_least=at_least, forward=forward), timezone.utc)

    def _think(self) -> None:
        self.pause(self.random.uniform(3, 14))

    # The outside.

    def add_remote(self, address: str) -> None:
        """Has a remote machine answer at this address. One that has run a script or listened already does."""
        self._machine.run(self._outside(_add_address(address)))

    def public_key(self, comment: str) -> str:
        return self._key(comment)[1]

    def private_key(self, comment: str) -> str:
        return self._key(comment)[0].decode()

    def _key(self, comment: str) -> tuple[bytes, str]:
        if comment not in self._keys:
            self._machine.run(f"ssh-keygen -q -t ed25519 -N '' -C {quote(comment)} -f /dev/key")
            public = self._machine.run("cat /dev/key.pub").decode().strip()
            self._keys[comment] = self._machine.run("cat /dev/key; rm /dev/key /dev/key.pub"), public
        return self._keys[comment]

    def remote(self, address: str, script: str, login: Login | None = None) -> str:
        """Runs a script on the remote machine with this address. There, `$HOST` is the story's host."""
        script = textwrap.dedent(script).strip()
        output = self._machine.run(self._from(address, script, login)).decode(errors="replace")
        self._transcript.write(f"\n[{address}] {script}\n{output}\n")
        return output

    def remote_file(self, path: str, text: str) -> None:
        """Puts a file on the remote machines. Their web server serves /srv."""
        self._machine.run(self._outside(f"install -D /dev/stdin {path}"), _file(text))

    def open_mirror(self) -> None:
        """Puts the spare packages where the host's apt looks for them."""
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            archive.add(self._base.repository, "debian")
        self._machine.run(self._outside("tar -x -m -C /srv"), packed.getvalue())

    def client(self, login: Login, script: str) -> str:
        """Runs a remote script whose ssh, scp, rsync and git log in as this account when they name `host`."""
        return self.remote(login.address, script, login)

    def ssh_command(self, login: Login, command: str) -> str:
        return self.client(login, f"ssh -n host {quote(command)}")

    def ssh(self, login: Login) -> Terminal:
        """Logs in. The caller closes the terminal, or leaves it open for the memory image."""
        terminal = self._terminal(self._from(login.address, "exec ssh host", login), login.password)
        terminal.wait()
        return terminal

    @contextmanager
    def session(self, login: Login) -> Iterator[Terminal]:
        terminal = self.ssh(login)
        yield terminal
        terminal.close()

    def listen(self, address: str, port: int) -> Terminal:
        """Waits on a remote machine for a shell that calls back."""
        terminal = self._terminal(self._from(address, f"stty -echo; exec nc -lnvp {port}", None), "")
        terminal.wait("Listening")
        return terminal

    def _terminal(self, script: str, password: str) -> Terminal:
        self._transcript.write(f"\n[{self.now().astimezone(self._zone):%a %H:%M:%S}]\n")
        return Terminal(self._machine, script, password, self._think, self._transcript)

    def _outside(self, script: str) -> str:
        return f"exec nsenter --target {self._outside_pid} --mount --net bash -ec {quote(script)}"

    def _from(self, address: str, script: str, login: Login | None) -> str:
        """One namespace stands for every remote machine. Its route gives new connections their source address."""
        lines = [
            _add_address(address),
            f"ip route replace {ADDRESS} dev uplink src {address}",
            f"export HOST={ADDRESS}",
            "cd /root",
        ]
        if login:
            lines += self._credentials(login)
        return self._outside("\n".join([*lines, script]))

    def _credentials(self, login: Login) -> list[str]:
        settings = f"Host host\nHostName {ADDRESS}\nUser {login.account}\n"
        if login.key:
            path = f"/root/.ssh/key-{login.key}"
            settings += f"IdentityFile {path}\nPasswordAuthentication no\n"
            if login.key not in self._sent_keys:
                self._machine.run(self._outside(f"install -m 600 /dev/stdin {path}"), self._key(login.key)[0])
                self._sent_keys.add(login.key)
        return [
            f"echo {quote(settings)} > /root/.ssh/login",
            f"export PASSWORD={quote(login.password)} SSH_ASKPASS=/root/askpass SSH_ASKPASS_REQUIRE=force",
        ]

    # The truth.

    @contextmanager
    def step(self, what: str, *values: str | tuple[str, ...], proof: str, lasting: bool = False) -> Iterator[None]:
        """Records an intruder's act. The proof is a script that succeeds on the host only if the act took effect."""
        start = self.now()
        yield
        self.check(proof)
        words = [[value] if isinstance(value, str) else list(value) for value in values]
        self.steps.append(Step(what, words, start, self.now(), lasting))

    def check(self, proof: str) -> None:
        """Fails the story unless the script soon succeeds. In it, `$OUTSIDE` is the root of the remote machines."""
        script = self._read_only(f"OUTSIDE=/proc/{self._outside_pid}/root\n{proof}")
        deadline = time.monotonic() + PROOF_SECONDS
        while self._machine.attempt(script)[0]:
            if time.monotonic() > deadline:
                raise LabError(f"this did not become true: {proof}")
            time.sleep(0.5)

    def _read_only(self, script: str) -> str:
        # On the standard input, the script cannot be taken for a process that it looks for.
        mounted = f"mount -o remount,bind,ro,noatime /\n{script}"
        return f"exec unshare --mount bash -e <<< {quote(mounted)}"

    def finish(self) -> bytes:
        """Removes the outside, and returns /var/log as a tar. The link goes first, so that connections stay open."""
        self._machine.run(self._outside("ip link set uplink down"))
        self._machine.run(f"pkill -KILL --ns {self._outside_pid} --nslist net; sleep 1")
        # tar's status is 1 if a log grew while it was read.
        return self._machine.run(self._read_only("tar --format=posix -C / -cz var/log 2> /dev/null || [ $? = 1 ]"))


def _add_address(address: str) -> str:
    return f"ip address replace {address}/32 dev uplink"


def _file(text: str) -> bytes:
    return textwrap.dedent(text).lstrip("\n").encode()
