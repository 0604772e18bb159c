import json
import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

import postmortem

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """A copy of the project's files as they are now, without its history or anything built."""
    made = shutil.ignore_patterns(".git", ".venv", ".tools", "bin", "dist", "out", "*_cache", "__pycache__")
    return shutil.copytree(ROOT, tmp_path_factory.mktemp("sources") / "checkout", ignore=made, symlinks=True)


@pytest.fixture(scope="session", autouse=True)
def binary(tmp_path_factory):
    """Puts the real binary on PATH, in an environment without the user's settings, keys or stored runs.

    It is the one that POSTMORTEM_TEST_BINARY names, or else a new build.
    """
    folder = tmp_path_factory.mktemp("bin")
    if built := os.environ.get("POSTMORTEM_TEST_BINARY"):
        (folder / "postmortem").symlink_to(Path(built).resolve(strict=True))
    else:
        build = ["go", "build", "-trimpath", "-o", folder, "./cmd/postmortem"]
        subprocess.run(build, cwd=ROOT, env=os.environ | {"CGO_ENABLED": "0"}, check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(folder), prepend=os.pathsep)
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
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


def next_call(told):
    """Solves noisy_entry in three calls, each from what the last one showed."""
    log = "/var/log/auth.log"
    if login := re.search(r"(\S+Z) \S+ sshd\S+ Accepted password for \S+ from (\S+)", told):
        pivots = [
            {"artifact": log, "ioc": login[2], "type": "NETWORK_IP"},
            {"artifact": log, "ioc": login[1], "type": "EVENT_TIMESTAMP"},
        ]
        return "submit_case", {"pivots": pivots}
    if hit := re.search(r"  offset=(\d+)", told):
        return "read", {"path": log, "offset": int(hit[1])}
    return "search", {"query": "Accepted password", "path": log}


def next_action(told):
    name, arguments = next_call(told)
    return {"action": name.title().replace("_", ""), **arguments}


@pytest.fixture
def investigator():
    return SimpleNamespace(call=next_call, action=next_action)


class ChatHandler(BaseHTTPRequestHandler):
    """A chat-completions endpoint whose model is the investigator if it is offered tools, and else `choose_action`."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        told = request["messages"][-1]["content"]
        message = {"role": "assistant", "content": None}
        if request.get("tools"):
            name, arguments = next_call(told)
            function = {"name": name, "arguments": json.dumps(arguments)}
            message["tool_calls"] = [{"id": f"call_{name}", "type": "function", "function": function}]
        else:
            message["content"] = json.dumps(self.server.choose_action(request["messages"]))
        reply = {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 0,
            "model": request["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        }
        body, kind = json.dumps(reply), "application/json"
        if request.get("stream"):
            reply["object"], reply["choices"][0]["delta"] = "chat.completion.chunk", reply["choices"][0].pop("message")
            body, kind = f"data: {json.dumps(reply)}\n\ndata: [DONE]\n\n", "text/event-stream"
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())


@pytest.fixture
def chat_endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), ChatHandler) as endpoint:
        # shutdown() waits for the next poll, by default half a second away.
        threading.Thread(target=endpoint.serve_forever, kwargs={"poll_interval": 0.01}).start()
        yield endpoint
        endpoint.shutdown()


@pytest.fixture
def chat_url(chat_endpoint):
    return f"http://127.0.0.1:{chat_endpoint.server_port}/v1"


@pytest.fixture
def run_example(root, tmp_path):
    def run(name, *arguments, **environment):
        command = [sys.executable, root / "examples" / name, *arguments]
        ended = subprocess.run(command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr
        return ended.stdout

    return run
