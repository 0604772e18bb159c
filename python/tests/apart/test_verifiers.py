import json
import os
import subprocess
import sys
from difflib import SequenceMatcher
from pathlib import Path

import postmortem as pm


def worked_actions(solution):
    calls = [call["function"] for message in solution.chat()["messages"] for call in message.get("tool_calls", [])]
    return [{"action": call["name"].title().replace("_", ""), **call["arguments"]} for call in calls]


def test_verifiers_connects_by_url_and_earns_full_marks(root, server, client, chat_endpoint, chat_url, tmp_path):
    solutions = [client.solution(pm.World("intrusion_easy", seed, "test")) for seed in range(2)]
    shell_views = []

    def choose_action(messages):
        """Runs one command if the schema has Shell, and then follows the solution of the world that it was shown."""
        told = [json.loads(message["content"]) for message in messages if message["role"] == "user"]
        views = [turn["observation"]["current_view"] for turn in told]
        if len(told) == 1 and "Shell" in told[0]["action_schema"]["properties"]["action"]["enum"]:
            return {"action": "Shell", "command": "echo $((6 * 7))x"}
        shell_views.append(views[1])
        solution = max(solutions, key=lambda one: SequenceMatcher(a=one.first_view, b=views[0], autojunk=False).ratio())
        return worked_actions(solution)[len(told) - 2]

    chat_endpoint.choose_action = choose_action
    programs = Path(sys.executable).parent  # verifiers runs its player with the uv that is here
    command = [programs / "vf-eval", "@", root / "examples/verifiers.toml", "--model", "scripted"]
    command += [
        "--client.base-url",
        chat_url,
        "--env.taskset.base-url",
        f"{server.url}/shell",
        "--output-dir",
        tmp_path,
    ]
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "OPENAI_API_KEY": "none"}
    ended = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)
    assert ended.returncode == 0, ended.stdout + ended.stderr

    [traces] = tmp_path.rglob("traces.jsonl")
    episodes = [json.loads(line) for line in traces.read_text().splitlines()]
    assert [episode["traces"][0]["rewards"]["openenv_reward"]["score"] for episode in episodes] == [1.0, 1.0]
    assert all("42x" in view for view in shell_views)
