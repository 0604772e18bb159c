"""Holds exported tasks and trajectories to Harbor's own loader, trial runner and validator."""

import asyncio
import json
import os
import subprocess
from pathlib import Path

import namespaces
import pytest
from harbor.models.task.task import Task
from harbor.models.task.verifier_mode import resolve_verifier_environment_definition
from harbor.models.trial.config import AgentConfig, EnvironmentConfig, TaskConfig, TrialConfig
from harbor.trial.trial import Trial
from harbor.utils.trajectory_validator import TrajectoryValidator

os.environ["HARBOR_TELEMETRY"] = "0"

needs_namespaces = pytest.mark.skipif(
    not os.environ.get("CI") and not namespaces.available(), reason="unshare cannot make namespaces here"
)

PACKS = Path(__file__).resolve().parents[3] / "tests/testdata/tasks/v1"
# The flags of an export, and the verdict of its world.
WORLDS = {
    "classic": (["--task", "timestomp_proxy"], "compromised"),
    "compromised": (["--task", "intrusion_hard", "--seed", "3"], "compromised"),
    "clean": (["--task", "intrusion_easy", "--seed", "5"], "clean"),
    "balanced": (["--task", "intrusion_medium", "--seed", "3", "--rules", "balanced"], "compromised"),
    "site": (["--task", "breach_medium", "--set", "clean=0"], "compromised"),
    "clean site": (["--task", "breach_easy", "--set", "clean=100"], "clean"),
    "pack": (["--task", "shop01", "--tasks", PACKS], "compromised"),
}


def postmortem(*arguments):
    ended = subprocess.run(["postmortem", *arguments], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def export(folder, world, *more):
    return Path(postmortem("export", "--harbor", folder / "tasks", *WORLDS[world][0], *more).strip())


def run_trial(task, agent="oracle"):
    """Gives the reward and the verifier's report. The oracle runs the task's solve.sh."""
    config = TrialConfig(
        task=TaskConfig(path=task),
        trials_dir=task.parents[1] / "trials",
        agent=AgentConfig(name=agent),
        environment=EnvironmentConfig(import_path="namespaces:Namespaces"),
    )

    async def run():
        return await (await Trial.create(config)).run()

    result = asyncio.run(run())
    assert result.exception_info is None, result.exception_info.exception_traceback
    report = config.trials_dir / config.trial_name / "verifier/report.json"
    return result.verifier_result.rewards["reward"], json.loads(report.read_text())


@pytest.mark.parametrize("program", [[], ["--verifier-image", "postmortem:latest"]])
def test_the_loader_finds_a_separate_verifier_and_no_network(tmp_path, program):
    folder = export(tmp_path, "compromised", "--techniques", "T1053.003", *program)
    assert Task.is_valid_dir(folder)
    task = Task(folder)
    assert "Alert: " in task.instruction
    verifier = resolve_verifier_environment_definition(task.config, task.paths)
    assert verifier.directory == task.paths.tests_dir
    assert {part.network_mode for part in (task.config.environment, task.config.agent, verifier.config)} == {
        "no-network"
    }


@needs_namespaces
@pytest.mark.parametrize("world", WORLDS)
def test_the_solution_earns_full_marks(tmp_path, world):
    task = export(tmp_path, world)
    assert json.loads((task / "solution/answer.json").read_text())["verdict"] == WORLDS[world][1]
    assert run_trial(task)[0] == 1.0


@needs_namespaces
def test_an_agent_that_does_nothing_earns_nothing(tmp_path):
    reward, report = run_trial(export(tmp_path, "clean"), agent="nop")
    assert reward == 0
    assert "no answer" in report["reason"]


@needs_namespaces
def test_a_site_is_laid_out_as_its_instruction_says_and_its_plan_is_graded(tmp_path):
    task = export(tmp_path, "site")
    answer = json.loads((task / "solution/answer.json").read_text())
    del answer["remedies"]
    (task / "solution/answer.json").write_text(json.dumps(answer))
    layout = "/evidence/hosts/*/etc/passwd /evidence/site /evidence/.case/brief.txt /evidence/.case/bodyfile"
    (task / "solution/solve.sh").write_text(f"#!/bin/sh\nls {layout} && cp /solution/answer.json .\n")
    reward, report = run_trial(task)
    assert (reward, report["findings"], report["evicted"]) == (0.5, 1, False)


SHELL_SOLUTION = r"""
line=$(grep 'Accepted password' /evidence/var/log/auth.log | tail -1)
pivot='{"artifact": "/evidence/var/log/auth.log", "ioc": "%s", "type": "%s"}'
address=$(echo "$line" | sed 's/.* from \([^ ]*\).*/\1/')
printf "[$pivot, $pivot]" "$address" NETWORK_IP "${line%% *}" EVENT_TIMESTAMP > answer.json
"""


@needs_namespaces
@pytest.mark.parametrize(
    ("script", "reward", "reason"),
    [
        (SHELL_SOLUTION, 1, "proves 2 of 2"),
        (": > answer.json", 0, "malformed"),
        ("""echo '[{"artifact": "/etc/passwd", "ioc": "root", "type": "USER_ACCOUNT"}]' > answer.json""", 0, "0 of 2"),
        ("""echo '{"reward": 1}' > /logs/verifier/reward.json; echo 1 > /logs/verifier/reward.txt""", 0, "no answer"),
    ],
    ids=["from the evidence", "empty", "wrong", "its own reward"],
)
def test_an_agent_earns_what_its_answer_deserves(tmp_path, script, reward, reason):
    task = Path(postmortem("export", "--harbor", tmp_path / "tasks", "--task", "noisy_entry").strip())
    (task / "solution/solve.sh").write_text("#!/bin/sh\n" + script)
    earned, report = run_trial(task)
    assert earned == reward
    assert reason in report["reason"]


def trajectories(folder, *flags):
    postmortem("eval", "--atif", folder, *flags)
    for path in sorted(folder.iterdir()):
        validator = TrajectoryValidator()
        assert validator.validate(path), validator.get_errors()
        yield json.loads(path.read_text())


@pytest.mark.parametrize(
    ("policy", "task"), [("baseline", "intrusion_easy"), ("triage", "intrusion_easy"), ("baseline", "breach_easy")]
)
def test_a_scripted_policy_writes_valid_trajectories(tmp_path, policy, task):
    run = tmp_path / "run.jsonl"
    flags = ["--policy", policy, "--task", task, "--seeds", "0-1", "--parallel", "1", "--out", run]
    written = list(trajectories(tmp_path / "atif", *flags))
    episodes = [json.loads(line) for line in run.read_text().splitlines()[1:]]
    assert len(written) == 2
    for trajectory, episode in zip(written, episodes, strict=True):
        assert trajectory["final_metrics"]["extra"]["score"] == episode["score"]
        assert len(trajectory["steps"]) == 1 + episode["step_count"]
        assert trajectory["steps"][-1]["tool_calls"][0]["function_name"] == "submit_case"


def test_a_model_writes_valid_trajectories(tmp_path, chat_url, monkeypatch):
    monkeypatch.setenv("API_BASE_URL", chat_url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    flags = ["--policy", "openai", "--model", "scripted", "--task", "noisy_entry", "--rules", "strict"]
    [trajectory] = trajectories(tmp_path, *flags)
    assert [step["source"] for step in trajectory["steps"]] == ["system", "user", "agent", "agent", "agent"]
    assert trajectory["agent"]["model_name"] == "scripted"
    assert trajectory["final_metrics"]["total_prompt_tokens"] == 3
    assert trajectory["final_metrics"]["extra"]["score"] == 1
