"""Step 64 episodes at once through Gymnasium's vector API. Needs the extra `gymnasium`."""

import json

import gymnasium

import postmortem.adapters.gymnasium  # noqa: F401 - registers the environment

PROGRAM = "/usr/bin/login"


def policy(view: str) -> str:
    """Stands in for a model: text in, JSON text out."""
    if view.startswith("CASE"):
        return json.dumps({"action": "Inspect", "path": PROGRAM})
    pivot = {"artifact": PROGRAM, "ioc": PROGRAM, "type": "PATH_TO_FILE"}
    return json.dumps({"action": "SubmitCase", "pivots": [pivot]})


envs = gymnasium.make_vec("postmortem/Forensics-v0", 64, task="timestomp_proxy", rules="strict", feedback="terminal")
views, infos = envs.reset(seed=0)
scores: list[float] = []
for _ in range(30):
    views, rewards, terminated, truncated, infos = envs.step([policy(view) for view in views])
    scores.extend(infos["score"][terminated | truncated])
envs.close()
print(f"{len(scores)} episodes, mean score {sum(scores) / len(scores):.2f}")
