"""OpenEnv's own validator and clients, and the MCP SDK's, against the real binary."""

import asyncio
import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
import yaml
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client
from openenv import GenericEnvClient
from openenv.core.env_server.mcp_types import CallToolAction
from openenv.core.mcp_client import MCPToolClient
from openenv.validation.runner import run_validation
from openenv.validation.types import Level, ProviderCapability

import postmortem as pm


def validate(*arguments):
    command = [Path(sys.executable).with_name("openenv"), "validate", "--json", *arguments]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return json.loads(ended.stdout)


def test_the_validator_passes_every_criterion_of_a_running_server(server):
    assert [criterion["passed"] for criterion in validate("--url", server.url)["criteria"]] == [True] * 6


@pytest.fixture(scope="module")
def package(root, tmp_path_factory):
    """The project without what was installed into it, all of which the validator would walk again and again."""
    ignored = shutil.ignore_patterns(".*", "bin", "dist")
    return shutil.copytree(root, tmp_path_factory.mktemp("copy") / "package", ignore=ignored)


@pytest.mark.parametrize("level", ["static", "semantic"])
def test_the_validator_passes_the_package_as_far_as_it_can_without_docker(package, level):
    results = validate(package, "--level", level, "--skip-build")["results"]
    assert {result["check_id"]: result["status"] for result in results if result["status"] != "skip"} == {
        "static.manifest": "pass"
    }


def test_the_validators_runtime_checks_pass_on_the_binary_in_place_of_the_image(package, server):
    running = SimpleNamespace(base_url=server.url, inspect=dict, stop=lambda: None)
    provider = SimpleNamespace(
        name="local",
        supported_network_modes={"public"},
        capabilities=frozenset({ProviderCapability.IMAGE_BUILD}),
        build=lambda *_: "sha256:" + "0" * 64,
        start=lambda _: running,
    )
    results = run_validation(package, max_level=Level.RUNTIME, provider=provider).results
    assert {r.check_id: r.status.value for r in results if r.status.value != "skip"} == {
        "static.manifest": "pass",
        "runtime.startup": "pass",
        "runtime.reward_well_formed": "pass",
        "runtime.observation_schema": "pass",
        "runtime.state_contract": "pass",
    }, results


def test_the_manifest_declares_what_the_server_offers(root, server, client):
    declared = yaml.safe_load((root / "openenv.yaml").read_text())["validation"]["capabilities"]
    assert declared["declared_tools"] == [tool.name for tool in client.tools()]
    for split, count in declared["declared_task_count"].items():
        assert httpx.post(f"{server.url}/postmortem/num_tasks", json={"split": split}).json() == {"num_tasks": count}


def test_the_generic_client_plays_to_full_marks(server, investigator):
    with GenericEnvClient(server.url).sync() as env:
        result = env.reset(task="noisy_entry", seed=3, episode_id="mine", feedback="terminal")
        while not result.done:
            assert result.observation["metadata"] == {}
            result = env.step(investigator.action(result.observation["current_view"]))
        assert (result.reward, result.metadata["score"], result.observation["metadata"]["score"]) == (1.0, 1.0, 1.0)
        assert env.state() == {"episode_id": "mine", "step_count": 3}
        with pytest.raises(RuntimeError, match=r"valid tasks.*EXECUTION_ERROR"):
            env.reset(task="nope")


def test_a_socket_answers_pings_while_a_model_thinks(server):
    async def think_for_several_pings():
        async with GenericEnvClient(server.url) as env:
            await env.reset()
            for _ in range(5):
                await (await env._ws.ping())
            return await env.step({"action": "Search", "query": "ssh"})

    assert asyncio.run(think_for_several_pings()).observation["remaining_budget"] == 49


def test_the_mcp_tool_client_plays_to_full_marks_by_calls_and_by_steps(server, investigator):
    with MCPToolClient(server.url).sync() as env:
        assert [tool.name for tool in env.list_tools()] == ["search", "inspect", "read", "tag", "submit_case"]
        told = env.reset(seed=3).observation.current_view
        for _ in range(3):
            name, arguments = investigator.call(told)
            told = env.call_tool(name, **arguments)
        assert "Grader score: 1.0000" in told

        told = env.reset(seed=4).observation.current_view
        for _ in range(3):
            name, arguments = investigator.call(told)
            result = env.step(CallToolAction(tool_name=name, arguments=arguments))
            told = result.observation.result["data"]
        assert (result.done, result.reward, result.observation.metadata["score"]) == (True, 0.95, 1.0)


def test_a_full_server_says_so_to_both_clients():
    with pm.local_server(flags=["--max-sessions=1"]) as server, GenericEnvClient(server.url).sync() as holder:
        holder.reset()
        with pytest.raises(RuntimeError, match="CAPACITY_REACHED"), GenericEnvClient(server.url).sync() as env:
            env.reset()
        with pytest.raises(RuntimeError, match="--max-sessions"), MCPToolClient(server.url).sync() as env:
            env.reset()


def test_the_standard_mcp_client_plays_to_full_marks(server, investigator):
    async def play():
        async with (
            streamable_http_client(f"{server.url}/mcp?task=noisy_entry&seed=5&rules=strict") as (reader, writer, _),
            ClientSession(reader, writer) as session,
        ):
            told = (await session.initialize()).instructions
            for _ in range(3):
                result = await session.call_tool(*investigator.call(told))
                told = result.content[0].text
            return result.structuredContent

    assert asyncio.run(play())["metadata"]["score"] == 1.0
