"""Times Sigma rules beside pySigma's SQLite backend, and `postmortem analyze` with and without them.

POSTMORTEM_SIGMA names a folder of rules. The one argument is the megabytes of logs to analyze, 1000 by default.
"""

import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import triage

PEER_MEGABYTES = 100


def hostile_request(dice: random.Random, at: float, n: int) -> str:
    return triage.access(dice, at, n).replace("GET /", "GET /.git/config?=select%20/")


def hostile_command(dice: random.Random, at: float, n: int) -> str:
    return triage.audit(dice, at, n).replace('a0="ls" a1="-l"', 'a0="chattr" a1="-i"').replace('/ls"', '/chattr"')


def logs_with_matches(root: Path, megabytes: int) -> None:
    """Adds to the mixed logs a little that the published rules match."""
    triage.mixed_logs(root, megabytes)
    triage.write(root / "var/log/nginx/access.log.1", hostile_request, 10 * megabytes)
    triage.write(root / "var/log/audit/audit.log.1", hostile_command, 10 * megabytes)


def beside_sqlite(root: Path, rules: Path) -> None:
    print(f"| Sigma on {PEER_MEGABYTES} MB of logs | postmortem | SQLite backend | Times as long | Matches |")
    print("|---|---|---|---|---|")
    command = ["go", "test", "-trimpath", "-vet=off", "-run=^$", "-bench=BesideSQLite", "-benchtime=1x", "-timeout=30m"]
    settings = os.environ | {"CGO_ENABLED": "0", "POSTMORTEM_BENCH_LOGS": str(root), "POSTMORTEM_SIGMA": str(rules)}
    done = subprocess.run([*command, "./internal/triage/sigma"], env=settings, text=True, capture_output=True)
    rows = [line[line.index("| ") :] for line in done.stdout.splitlines() if line.endswith(" |")]
    if done.returncode or not rows:
        sys.exit(done.stdout + done.stderr)
    print("\n".join(rows))


def analyze(root: Path, *flags: str | Path) -> tuple[float, float, float]:
    """Returns the wall time, the processor time and the peak memory."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds, memory = triage.run("postmortem", "analyze", root, "--year", "2024", *flags, output=root.parent / "output")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, memory


def added_time(root: Path, rules: Path, megabytes: int) -> None:
    pairs = [(analyze(root), analyze(root, "--sigma", rules)) for _ in range(3)]
    plain, with_rules = ([statistics.median(pair[side][n] for pair in pairs) for n in range(3)] for side in (0, 1))
    print(f"\n| `analyze` on {megabytes:,} MB | Time | Processor time | Peak memory |\n|---|---|---|---|")
    for name, (seconds, processor, memory) in (("Without rules", plain), ("With `--sigma`", with_rules)):
        print(f"| {name} | {seconds:.1f} s | {processor:.1f} s | {memory:.0f} MB |")
    print("| Added |", " | ".join(f"{more / less - 1:.0%}" for less, more in zip(plain, with_rules, strict=True)), "|")


def main(rules: Path, megabytes: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder) / "logs"
        logs_with_matches(root, PEER_MEGABYTES)
        beside_sqlite(root, rules)
        if megabytes != PEER_MEGABYTES:
            shutil.rmtree(root)
            logs_with_matches(root, megabytes)
        added_time(root, rules, megabytes)


if __name__ == "__main__":
    if given := os.environ.get("POSTMORTEM_SIGMA"):
        main(Path(given).resolve(), int(sys.argv[1]) if sys.argv[1:] else 1000)
    else:
        print("Sigma rules were not timed, since POSTMORTEM_SIGMA names no folder of them.")
