"""The shell, excluded techniques and worked solutions, in both clients and the adapters."""

import asyncio
import json
import subprocess

import gymnasium
import inspect_ai
import pytest
from inspect_ai.model import ModelOutput, ModelUsage, get_model

import postmortem as pm
import postmortem.adapters.gymnasium
from postmortem.adapters.trl import ForensicsEnvironment

CRON = "T1053.003"
FIND_LOGIN = "grep 'Accepted password' /var/log/auth.log"
LONG_OUTPUT = {"action": "Shell", "command": "cat /var/log/auth.log /var/log/auth.log"}


def test_both_clients_reset_with_the_shell_and_exclusions(client, server):
    world = pm.World("intrusion_easy", 3, exclude_techniques=CRON)
    assert client.answer_key(world).digest != client.answer_key(pm.World("intrusion_easy", 3)).digest

    episode = client.reset("intrusion_easy", 3, shell=True, exclude_techniques=[CRON])
    assert "42x" in episode.step(pm.shell("echo $((6 * 7))x")).observation.current_view
    assert client.answer_key(episode).digest == client.answer_key(world).digest
    assert {tool.name for tool in client.tools(shell=True)} - {tool.name for tool in client.tools()} == {"shell"}
    assert client.create_suite("with-shell", worlds=1, shell=True).shell

    async def play():
        async with pm.AsyncClient(server.address, grader_token="secret") as awaited:
            same = await awaited.reset("intrusion_easy", 3, shell=True, exclude_techniques=[CRON])
            assert await same.step(pm.shell("echo $((6 * 7))x")) == episode.last
            assert await awaited.tools(shell=True) == client.tools(shell=True)
            assert await awaited.solution(same) == client.solution(world)

    asyncio.run(play())


def test_a_solution_earns_full_marks_as_actions_and_as_tool_calls(client):
    solution = client.solution(pm.World("intrusion_medium", 5))
    typed, called = client.reset_many([pm.World("intrusion_medium", 5)] * 2)
    assert typed.observation.current_view == solution.first_view
    for step in solution.steps:
        assert typed.step(step.action).observation.current_view == step.view
    for message in solution.chat()["messages"]:
        for call in message.get("tool_calls", []):
            called.step({"tool_name": call["function"]["name"], "arguments": call["function"]["arguments"]})
    assert typed.score == called.score == 1.0


def test_a_solutions_chat_is_the_one_that_export_writes(client):
    def with_parsed_arguments(chat):
        for message in chat["messages"]:
            for call in message.get("tool_calls", []):
                call["function"]["arguments"] = json.loads(call["function"]["arguments"])
        return chat

    command = ["postmortem", "export", "--task", "intrusion_easy", "--seeds", "0-4", "--chat", "-"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip().split("\n")
    assert len(lines) == 5
    for seed, line in enumerate(lines):
        exported = with_parsed_arguments(json.loads(line))
        solution = client.solution(pm.World("intrusion_easy", seed))
        system = exported["messages"][0]["content"]
        assert with_parsed_arguments(solution.chat(system, json_arguments=True)) == solution.chat(system) == exported


def test_a_solution_needs_the_grader_token(server):
    with pm.Client(server.address) as player, pytest.raises(pm.PostmortemError, match="PERMISSION_DENIED"):
        player.solution(pm.World())


def test_gymnasiums_spaces_hold_the_shells_views(server):
    with gymnasium.make("postmortem/Forensics-v0", shell=True, address=server.address) as env:
        env.reset(seed=1)
        view, *_ = env.step(LONG_OUTPUT)
        assert len(view) > 7000
        assert view in env.observation_space

    envs = gymnasium.make_vec("postmortem/Forensics-v0", 2, shell=True, address=server.address)
    envs.reset(seed=1)
    views, *_ = envs.step([LONG_OUTPUT] * 2)
    assert views[0] == view
    assert views in envs.observation_space
    envs.close()

    with gymnasium.make("postmortem/Forensics-v0", address=server.address) as env:
        assert env.observation_space.max_length == 1000
        with pytest.raises(ValueError, match="shell=True"):
            env.reset(options={"shell": True})


def test_the_adapters_play_the_world_without_the_excluded_techniques(client, server):
    world = {"task": "intrusion_easy", "exclude_techniques": [CRON]}
    brief = client.reset(seed=3, **world).observation.current_view
    assert brief != client.reset("intrusion_easy", 3).observation.current_view
    assert brief in ForensicsEnvironment(client).reset(seed=3, **world)
    with gymnasium.make("postmortem/Forensics-v0", address=server.address, **world) as env:
        assert env.reset(seed=3)[0] == brief


def test_trl_has_the_shell_tool_only_when_asked(client, investigator):
    assert not hasattr(ForensicsEnvironment(client), "shell")
    environment = ForensicsEnvironment(client, shell=True)
    assert hasattr(type(environment), "shell"), "TRL looks for tools on the class"
    assert hasattr(type("Own", (ForensicsEnvironment,), {})(client, shell=True), "shell")
    environment.reset(seed=3)
    _, case = investigator.call(environment.shell(FIND_LOGIN))
    environment.submit_case(**case)
    assert environment.get_reward() == 1.0


def test_inspect_ai_offers_the_shell(server, investigator, tmp_path):
    def reply(messages, tools, *_):
        assert "shell" in [tool.name for tool in tools]
        call = ("shell", {"command": FIND_LOGIN}) if len(messages) == 1 else investigator.call(messages[-1].text)
        output = ModelOutput.for_tool_call("mockllm/model", *call)
        output.usage = ModelUsage()  # or the mock fetches a tokenizer to count with
        return output

    [log] = inspect_ai.eval(
        "postmortem/forensics",
        task_args={"tasks": "noisy_entry", "seeds": 1, "shell": True, "address": server.address},
        model=get_model("mockllm/model", custom_outputs=reply),
        log_dir=str(tmp_path),
        display="none",
    )
    assert log.samples[0].scores["graded"].value == 1.0
    assert len(log.samples[0].messages) == 5
