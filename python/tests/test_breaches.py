"""The breach tasks, in both clients and every adapter."""

import asyncio
import json
import pickle
import subprocess

import gymnasium
import inspect_ai
import pytest
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from openenv import GenericEnvClient

import postmortem as pm
import postmortem.adapters.gymnasium
from postmortem.adapters._shared import BREACH_TASKS
from postmortem.adapters.trl import BreachEnvironment, ForensicsEnvironment

SETTINGS = {"clean": 0, "hosts": 2}
WORLD = pm.World("breach_easy", 0, "test", settings=SETTINGS)


@pytest.fixture
def calls(client):
    """The worked solution of WORLD, as the name and the arguments of each tool call."""
    messages = client.solution(WORLD).chat()["messages"]
    functions = [call["function"] for message in messages for call in message.get("tool_calls", [])]
    return [(function["name"], function["arguments"]) for function in functions]


def as_action(name, arguments):
    return {"action": name.title().replace("_", ""), **arguments}


def test_both_clients_evict_the_intruder(client, server):
    solution = client.solution(WORLD)
    [episode] = client.reset_many([WORLD])
    assert episode.start.settings == SETTINGS
    for step in solution.steps:
        assert episode.step(step.action).observation.current_view == step.view
    assert episode.score == 1.0
    assert episode.last.report.evicted

    async def play():
        async with pm.AsyncClient(server.address, grader_token="secret") as awaited:
            same = await awaited.reset("breach_easy", 0, split="test", settings=SETTINGS)
            for step in (await awaited.solution(same)).steps:
                await same.step(step.action)
            assert same.last == episode.last
            assert await awaited.tools("breach_easy") == solution.tools

    asyncio.run(play())


def test_remedies_are_built_from_a_models_dicts_and_graded_outside_an_episode(client, calls):
    _, case = calls[-1]
    assert pm.submit_case(**case).submit_case.remedies == client.solution(WORLD).steps[-1].action.submit_case.remedies
    key = client.answer_key(WORLD)
    assert client.grade(key, case["pivots"]).score == 0.5
    assert client.grade(key, case["pivots"], remedies=[pm.remedy(**step) for step in case["remedies"]]).evicted
    with pytest.raises(ValueError, match="REMOVE, RESTORE"):
        pm.remedy("shred", "/etc/passwd")


def test_settings_name_a_world_and_a_suite(client):
    assert len(client.answer_key(WORLD).truth_dag.eviction.hosts) == 2
    assert len({WORLD, pickle.loads(pickle.dumps(WORLD)), pm.World("breach_easy", 0, "test")}) == 2
    with pytest.raises(pm.PostmortemError, match="the setting hosts is 99"):
        client.reset("breach_easy", settings={"hosts": 99})

    client.create_suite("sites", "breach_easy", worlds=1, settings={"budget": 33})
    episode = client.take(client.start_run("sites").id)
    assert episode.observation.remaining_budget == 33
    assert episode.step(pm.submit_case(remedies=[pm.remedy("lock", "root")])).report.withheld
    assert episode.score is None


def test_a_solutions_chat_is_the_one_that_export_writes(client):
    command = ["postmortem", "export", "--task", "breach_easy", "--seeds", "0-3", "--chat", "-"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip().split("\n")
    assert len(lines) == 4
    for seed, line in enumerate(lines):
        exported = json.loads(line)
        for message in exported["messages"]:
            for call in message.get("tool_calls", []):
                call["function"]["arguments"] = json.loads(call["function"]["arguments"])
        assert client.solution(pm.World("breach_easy", seed)).chat(exported["messages"][0]["content"]) == exported


def test_the_adapters_know_every_task_with_remedies(client):
    assert {task.name for task in client.tasks() if task.remedies} == set(BREACH_TASKS)


def test_gymnasium_evicts_the_intruder_within_its_spaces(server, calls):
    world = {"task": "breach_easy", "split": "test", "settings": SETTINGS, "address": server.address}
    with gymnasium.make("postmortem/Forensics-v0", **world) as env:
        env.reset(seed=0)
        view, *_ = env.step(pm.shell("find /hosts -type f | xargs cat"))
        assert len(view) > 7000
        assert view in env.observation_space
        env.reset(seed=0)
        for call in calls:
            _, reward, terminated, _, info = env.step(as_action(*call))
        assert (reward, terminated, info["evicted"]) == (1.0, True, True)

    envs = gymnasium.make_vec("postmortem/Forensics-v0", 2, **world)
    envs.reset(seed=[0, 0])
    for call in calls[:-1]:
        views, *_ = envs.step([as_action(*call)] * 2)
        assert views in envs.observation_space
    name, case = calls[-1]
    _, rewards, _, _, infos = envs.step([as_action(name, case), as_action(name, case | {"remedies": []})])
    assert rewards.tolist() == [1.0, 0.5]
    assert infos["evicted"].tolist() == [True, False]
    assert infos["_evicted"].all()
    envs.close()

    small = gymnasium.make("postmortem/Forensics-v0", address=server.address)
    with small, pytest.raises(ValueError, match="larger observation space"):
        small.reset(options={"task": "breach_easy@1"})


def test_trl_evicts_the_intruder(client, calls):
    environment = BreachEnvironment(client)
    environment.reset(seed=0, split="test", settings=SETTINGS | {"days": None}, prompt="another column")
    for name, arguments in calls:
        getattr(environment, name)(**arguments)
    assert environment.get_reward() == 1.0
    with pytest.raises(ValueError, match="BreachEnvironment"):
        ForensicsEnvironment(client).reset(seed=0, task="breach_easy")


def test_inspect_ai_evicts_the_intruder(server, calls, tmp_path):
    def reply(messages, tools, *_):
        assert "shell" in [tool.name for tool in tools]
        assert "remedies" in tools[-1].parameters.properties
        output = ModelOutput.for_tool_call("mockllm/model", *calls[len(messages) // 2])
        output.usage = ModelUsage()  # or the mock fetches a tokenizer to count with
        return output

    [log] = inspect_ai.eval(
        "postmortem/forensics",
        task_args={"tasks": "breach_easy", "seeds": 1, "settings": SETTINGS, "address": server.address},
        model=get_model("mockllm/model", custom_outputs=reply),
        log_dir=str(tmp_path),
        display="none",
    )
    score = log.samples[0].scores["graded"]
    assert (score.value, score.metadata["evicted"]) == (1.0, True)


def test_openenvs_client_evicts_the_intruder(server, calls):
    with GenericEnvClient(f"{server.url}/breach").sync() as env:
        env.reset(task="breach_easy", split="test", index=0, settings=SETTINGS)
        for call in calls:
            result = env.step(as_action(*call))
    assert result.reward == 1.0
    assert result.metadata["grader_report"]["evicted"]
