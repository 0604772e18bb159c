import subprocess
import sys


def test_first_episode(root):
    printed = subprocess.run([sys.executable, root / "examples/first_episode.py"], capture_output=True, text=True)
    assert printed.stdout.endswith("score 1.0\nrewards {0.15}\n"), printed.stderr
