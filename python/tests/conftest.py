import os
import subprocess
from pathlib import Path

import pytest

import postmortem

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session", autouse=True)
def binary(tmp_path_factory):
    """Builds the real binary and puts it on PATH, in an environment without the user's settings or keys."""
    folder = tmp_path_factory.mktemp("bin")
    build = ["go", "build", "-trimpath", "-o", folder, "./cmd/postmortem"]
    subprocess.run(build, cwd=ROOT, env=os.environ | {"CGO_ENABLED": "0"}, check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(folder), prepend=os.pathsep)
        for name in list(os.environ):
            if name.startswith(("POSTMORTEM_", "OPENAI_", "ANTHROPIC_")) or name in {
                "PORT",
                "GRADER_TOKEN",
                "HF_TOKEN",
            }:
                patch.delenv(name)
        yield folder / "postmortem"


@pytest.fixture(scope="session")
def server(binary):
    with postmortem.local_server(grader_token="secret") as running:
        yield running


@pytest.fixture
def client(server):
    with postmortem.Client(server.address, grader_token="secret") as connected:
        yield connected


@pytest.fixture
def solution(client):
    """Gives the JSON-dialect pivots that score 1.0 in a world."""

    def pivots(task="noisy_entry", seed=42, split="train"):
        truth = client.answer_key(postmortem.World(task, seed, split)).truth_dag
        names = postmortem.v1.action_pb2.IOCType
        return [
            {
                "artifact": node.required_artifact,
                "ioc": node.expected_ioc,
                "type": names.Name(node.type).removeprefix("IOC_TYPE_"),
                "reason": "from the answer key",
            }
            for _, node in sorted(truth.nodes.items())
            if not node.is_honeypot
        ]

    return pivots
