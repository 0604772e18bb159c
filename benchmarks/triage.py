"""Times `postmortem analyze` as its input grows and on disk images, and `postmortem timeline` beside its peers."""

import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

START = 1_709_251_200  # 2024-03-01
SPAN = 30 * 86400
STAFF = [(f"user{n}", f"198.51.100.{n}") for n in range(1, 9)]
AGENT = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/122.0 Safari/537.36"
Line = Callable[[random.Random, float, int], str]


def stranger(dice: random.Random) -> str:
    return f"198.{18 + dice.getrandbits(1)}.{dice.getrandbits(8)}.{dice.getrandbits(8)}"


def auth(dice: random.Random, at: float, n: int) -> str:
    start = f"{time.strftime('%b %e %T', time.gmtime(at))} web1"
    user, home = STAFF[n // 50 % len(STAFF)]
    pid = 1000 + n // 50 % 30000
    return {
        0: f"{start} sshd[{pid}]: Accepted publickey for {user} from {home} port 40000 ssh2: ED25519 SHA256:{user}\n",
        9: f"{start} sudo: {user} : TTY=pts/0 ; PWD=/ ; USER=root ; COMMAND=/usr/bin/systemctl reload app{n % 97}\n",
        19: f"{start} sshd[{pid}]: pam_unix(sshd:session): session closed for user {user}\n",
    }.get(n % 50) or dice.choice(
        [
            f"{start} sshd[{n % 30000}]: Failed password for root from {stranger(dice)} port {n % 60000} ssh2\n",
            f"{start} sshd[{n % 30000}]: Connection closed by {stranger(dice)} port {n % 60000} [preauth]\n",
            f"{start} CRON[{n % 30000}]: pam_unix(cron:session): session opened for user root(uid=0) by (uid=0)\n",
        ]
    )


def syslog(dice: random.Random, at: float, n: int) -> str:
    start = f"{time.strftime('%FT%T', time.gmtime(at))}.{n % 1000000:06}+00:00 web1"
    if n % 4 == 0:
        name = f"api{dice.getrandbits(6)}.site{dice.getrandbits(9)}.example"
        return f"{start} dnsmasq[412]: query[A] {name} from 127.0.0.1\n"
    return f"{start} app[900]: request {dice.getrandbits(64):016x} finished in {dice.getrandbits(9)} ms\n"


def access(dice: random.Random, at: float, n: int) -> str:
    url, status = f"/shop/item/{dice.getrandbits(16)}?ref=list&page={n % 40}", 200
    if n % 50 == 0:
        url, status = "/view.php?file=..%2f..%2fetc%2fpasswd", 404
    stamp = time.strftime("%d/%b/%Y:%T +0000", time.gmtime(at))
    return f'{stranger(dice)} - - [{stamp}] "GET {url} HTTP/1.1" {status} {dice.getrandbits(15)} "-" "{AGENT}"\n'


def audit(dice: random.Random, at: float, n: int) -> str:
    stamp = f"msg=audit({at:.3f}:{n}):"
    return (
        f"type=SYSCALL {stamp} arch=c000003e syscall=59 success=yes exit=0 a0=1 a1=2 a2=3 a3=4 items=2 ppid=900 "
        f"pid={n % 30000} auid=1001 uid=1001 gid=1001 euid=1001 suid=1001 fsuid=1001 egid=1001 sgid=1001 fsgid=1001 "
        f'tty=pts0 ses=3 comm="ls" exe="/usr/bin/ls" key="exec"\n'
        f'type=EXECVE {stamp} argc=3 a0="ls" a1="-l" a2="/srv/{dice.getrandbits(20)}"\ntype=CWD {stamp} cwd="/srv"\n'
    )


def flow(dice: random.Random, at: float, n: int) -> str:
    header = "#path conn\n#fields ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto orig_bytes resp_bytes\n"
    row = f"{at:.6f} C{dice.getrandbits(64):016x} {stranger(dice)} {n % 60000} 10.0.0.5 443 tcp {n % 900} {n % 70000}\n"
    return (row if n else header + row).replace(" ", "\t")


def journal_entry(dice: random.Random, at: float, n: int) -> str:
    return (
        f"__REALTIME_TIMESTAMP={int(at * 1e6)}\n__MONOTONIC_TIMESTAMP={n + 1}\n_BOOT_ID={'a' * 32}\nPRIORITY=6\n"
        f"_HOSTNAME=web1\nSYSLOG_IDENTIFIER=app\n_PID=900\n_UID=0\n_COMM=app\n_SYSTEMD_UNIT=app.service\n"
        f"MESSAGE=request {dice.getrandbits(64):016x} finished\n\n"
    )


def write(path: Path, line: Line, count: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    dice = random.Random(1)
    with path.open("w") as file:
        file.writelines(line(dice, START + SPAN * n / count, n) for n in range(count))
    os.utime(path, (START + SPAN, START + SPAN))


def mixed_logs(root: Path, megabytes: int) -> None:
    """Writes a month of five logs, at the end of which one login follows a run of failures."""
    shares = {
        "auth.log": (auth, 0.25),
        "syslog": (syslog, 0.2),
        "nginx/access.log": (access, 0.3),
        "audit/audit.log": (audit, 0.15),
        "zeek/conn.log": (flow, 0.1),
    }
    for name, (line, share) in shares.items():
        length = statistics.mean(len(line(random.Random(n), START, 100_000 + n)) for n in range(500))
        write(root / "var/log" / name, line, int(megabytes * 1e6 * share / length))
    failure = "Mar 30 23:59:58 web1 sshd[7]: Failed password for user1 from 203.0.113.9 port 1 ssh2\n"
    with (root / "var/log/auth.log").open("a") as file:
        file.write(failure * 40 + failure.replace("Failed", "Accepted"))


def run(*command: str | Path, output: Path) -> tuple[float, float]:
    """Returns the wall time in seconds and the peak resident memory in MB."""
    began = time.perf_counter()
    with output.open("wb") as out, output.with_suffix(".err").open("wb") as errors:
        process = subprocess.Popen(command, stdout=out, stderr=errors, cwd=output.parent)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed:\n{output.with_suffix('.err').read_text()[-2000:]}")
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6


def lines_of(path: Path) -> int:
    with path.open("rb") as file:
        return sum(1 for _ in file)


def growth(scratch: Path) -> None:
    print("| Mixed logs | `analyze` | Peak memory | `sha256sum` of them |\n|---|---|---|---|")
    for megabytes in (100, 1000):
        root, output = scratch / "logs", scratch / "output"
        mixed_logs(root, megabytes)
        files = [path for path in root.rglob("*") if path.is_file()]
        runs = [run("postmortem", "analyze", root, "--year", "2024", output=output) for _ in range(3)]
        if not output.read_text().startswith("COMPROMISED"):
            sys.exit("analyze missed the login")
        hashing, _ = run("sha256sum", *files, output=output)
        size = sum(path.stat().st_size for path in files) / 1e6
        seconds, memory = statistics.median(r[0] for r in runs), max(r[1] for r in runs)
        print(f"| {size:,.0f} MB | {seconds:.1f} s | {memory:.0f} MB | {hashing:.1f} s |")
        shutil.rmtree(root)


def beside_peers(scratch: Path) -> None:
    root, output = scratch / "host", scratch / "output"
    write(root / "var/log/auth.log", auth, 100_000)
    write(root / "var/log/nginx/access.log", access, 100_000)
    write(scratch / "entries", journal_entry, 30_000)
    journal = root / "var/log/journal" / ("b" * 32) / "system.journal"
    journal.parent.mkdir(parents=True)
    run("/lib/systemd/systemd-journal-remote", f"--output={journal}", scratch / "entries", output=output)
    for folder in ("etc/nginx", "opt", "run"):  # by which dissect.target knows a Linux host
        (root / folder).mkdir(parents=True)
    (root / "etc/os-release").write_text("ID=debian\n")
    (root / "etc/nginx/nginx.conf").write_text("http {\n  access_log /var/log/nginx/access.log;\n}\n")

    ours = statistics.median(run("postmortem", "timeline", root, output=output)[0] for _ in range(5))
    rows = [("`postmortem timeline`", ours, lines_of(output))]
    seconds, _ = run("target-query", "--json", "-f", "authlog,journal,nginx.access", root, output=output)
    rows.append(("dissect.target", seconds, lines_of(output)))
    parsers = "text/syslog_traditional,text/apache_access,systemd_journal"
    seconds, _ = run(
        *("psteal", "--source", root, "--parsers", parsers, "--status-view", "none", "-o", "json_line"),
        *("-w", scratch / "plaso.jsonl"),
        output=output,
    )
    rows.append(("plaso", seconds, lines_of(scratch / "plaso.jsonl")))
    print("\n| Timeline of 230,000 records | Time | Lines written | Times as long |\n|---|---|---|---|")
    for name, seconds, lines in rows:
        print(f"| {name} | {seconds:.2f} s | {lines:,} | {seconds / ours:.0f} |")


def on_images(scratch: Path, tree: Path) -> None:
    """Examines a tree, such as one that debootstrap made, as a folder and in three kinds of image."""
    raw, output = scratch / "disk.raw", scratch / "output"
    run("mkfs.ext4", "-q", "-d", tree, raw, "2G", output=output)
    run("ewfacquire", "-uq", "-c", "fast", "-t", scratch / "disk", raw, output=output)
    run("qemu-img", "convert", "-c", "-O", "qcow2", raw, scratch / "disk.qcow2", output=output)

    def analyze(evidence: Path) -> float:
        return statistics.median(run("postmortem", "analyze", evidence, output=output)[0] for _ in range(5))

    in_folder = analyze(tree)
    print("\n| Evidence | Time | Times the folder's |\n|---|---|---|")
    print(f"| `analyze`, folder | {in_folder:.2f} s | 1 |")
    for image in (raw, scratch / "disk.E01", scratch / "disk.qcow2"):
        seconds = analyze(image)
        print(f"| `analyze`, {image.suffix[1:]} | {seconds:.2f} s | {seconds / in_folder:.1f} |")
    # The raw image is the one that it reads fastest.
    seconds, _ = run("target-query", "--json", "--hash", "-f", "walkfs", raw, output=output)
    if b"sha256" not in output.read_bytes():
        sys.exit("dissect.target hashed nothing")
    print(f"| dissect.target walks and hashes, raw | {seconds:.0f} s | {seconds / in_folder:.0f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        growth(Path(folder))
        beside_peers(Path(folder))
        if debian := os.environ.get("POSTMORTEM_DEBIAN"):
            on_images(Path(folder), Path(debian))
        else:
            print("\nDisk images were not timed, since POSTMORTEM_DEBIAN names no tree.")
