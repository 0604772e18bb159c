import json
import os
import subprocess
import sys
from pathlib import Path


def test_verifiers_connects_by_url_and_earns_full_marks(root, server, chat_url, tmp_path):
    programs = Path(sys.executable).parent  # verifiers runs its player with the uv that is here
    command = [programs / "vf-eval", "@", root / "examples/verifiers.toml", "--model", "scripted"]
    command += ["--client.base-url", chat_url, "--env.taskset.base-url", server.url, "--output-dir", tmp_path]
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "OPENAI_API_KEY": "none"}
    ended = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)
    assert ended.returncode == 0, ended.stdout + ended.stderr

    [traces] = tmp_path.rglob("traces.jsonl")
    episodes = [json.loads(line) for line in traces.read_text().splitlines()]
    assert [episode["traces"][0]["rewards"]["openenv_reward"]["score"] for episode in episodes] == [1.0, 1.0]
