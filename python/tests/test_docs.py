"""Runs the code blocks of the pages that a new user follows, in a copy of the checkout."""

import dataclasses
import json
import os
import re
import runpy
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import postmortem

GO_PROGRAM = """package main

import (
	"context"
	"fmt"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

func main() {
ctx := context.Background()
%s
fmt.Println(result.GetObservation().GetCurrentView(), err)
}
"""

# What each page's blocks must print between them.
PAGES = {
    "README.md": ["breach_hard", "COMPROMISED  case shop01", "THE SITE'S RULES"],
    "docs/quickstart.md": [
        "timestomp_proxy",
        "score 1.0 The case proves 7 of 7 nodes. It closes 2 of 2 footholds. The intruder is evicted.",
        '"score":0.213235',
        "Dana Dubois",
    ],
    "docs/python.md": ["ci-43"],
    "docs/tasks.md": ['"score":0.3'],
    "docs/real-tasks.md": ["shop01@1", "1.000"],
}


@pytest.fixture(scope="module")
def programs(sources):
    """The bin folder of an empty virtual environment, into which the pages install."""
    subprocess.run([sys.executable, "-m", "venv", sources.parent / "venv"], check=True)
    return sources.parent / "venv" / "bin"


def blocks_of(text, *languages):
    blocks = re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text)
    return [(language, block) for language, block in blocks if language in languages]


def block_with(words, page):
    [block] = [block for _, block in blocks_of(page.read_text(), "python", "text") if words in block]
    return block


def output_of(*command, **options):
    ended = subprocess.run(command, capture_output=True, text=True, **options)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def command_for(language, block, sources):
    if language == "python":
        return ["python", "-c", block]
    if language == "go":
        (sources / "snippet").mkdir(exist_ok=True)
        (sources / "snippet" / "main.go").write_text(GO_PROGRAM % block)
        return ["go", "run", "./snippet"]
    # That command is what runs this test.
    return ["bash", "-ec", re.sub(r"(?m)^make test\b.*$", "", block)]


@pytest.mark.parametrize("page", PAGES)
def test_every_block_runs(page, sources, programs):
    environment = os.environ | {
        "PATH": os.pathsep.join([str(programs), os.environ["PATH"]]),
        "GOBIN": str(programs),
        # The build that the other tests have already made.
        "CGO_ENABLED": "0",
        "GOFLAGS": os.environ.get("GOFLAGS", "") + " -trimpath",
    }
    printed = ""
    with postmortem.local_server() as server:
        for language, block in blocks_of((sources / page).read_text(), "sh", "python", "go"):
            local = block.replace("localhost:7860", server.url).replace("127.0.0.1:7861", server.address)
            command = command_for(language, local, sources)
            ended = subprocess.run(command, cwd=sources, env=environment, capture_output=True, text=True)
            assert ended.returncode == 0, block + ended.stderr
            printed += ended.stdout
    for expected in PAGES[page]:
        assert expected in printed


@pytest.fixture
def loop(root):
    """The names in the training loop."""
    return runpy.run_path(root / "examples/training_loop.py")


@pytest.fixture
def model_url(loop):
    """A chat-completions endpoint whose model is the training loop's stand-in."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = loop["guess"](request["messages"])
            choice = {"index": 0, "message": reply, "finish_reason": "tool_calls" if "tool_calls" in reply else "stop"}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

    class Endpoint(ThreadingHTTPServer):
        request_queue_size = 64  # a whole batch connects at once

    with Endpoint(("127.0.0.1", 0), Handler) as endpoint:
        threading.Thread(target=endpoint.serve_forever, kwargs={"poll_interval": 0.01}).start()
        yield f"http://127.0.0.1:{endpoint.server_port}/v1"
        endpoint.shutdown()


def test_the_steps_of_an_evaluation_work(root, model_url, tmp_path):
    steps = (root / "docs/evaluation.md").read_text().partition("## What a run costs")[0]
    script = "".join(block for _, block in blocks_of(steps, "sh"))
    script = script.replace("http://127.0.0.1:8000/v1", model_url).replace("--seeds 0-49", "--seeds 0-1")
    printed = output_of("bash", "-ec", script, cwd=tmp_path, env=os.environ | {"OPENAI_BASE_URL": model_url})
    assert printed.count("action=SubmitCase") == 4
    assert re.search(r"│ all +│ +6 │", printed)


def test_the_evaluation_page_quotes_real_tables(root, tmp_path):
    page = root / "docs/evaluation.md"
    run = ["postmortem", "eval", "--task=breach_easy", "--split=test", "--seeds=0-9"]
    assert output_of(*run, "--out=A.jsonl", cwd=tmp_path).startswith(block_with("harmful plans", page))
    output_of(*run, "--out=B.jsonl", "--policy=logins", cwd=tmp_path)
    assert output_of("postmortem", "compare", "A.jsonl", "B.jsonl", cwd=tmp_path) == block_with("B better", page)


def test_the_training_page_quotes_the_loop_and_its_output(root, run_example):
    page = root / "docs/training.md"
    assert block_with("def train(", page) == (root / "examples/training_loop.py").read_text()
    assert block_with("iteration 0", page) == run_example("training_loop.py")


def test_the_training_loop_has_the_prompt_of_eval(root, loop):
    assert loop["SYSTEM_PROMPT"].split() == (root / "internal/eval/policy/system_site.txt").read_text().split()


def test_the_training_loop_takes_a_served_model(root, model_url):
    page = root / "docs/training.md"
    served = block_with("import openai", page).replace("http://127.0.0.1:8000/v1", model_url)
    program = block_with("def train(", page).replace("if __name__", served + "if __name__")
    assert "iteration 2: 32 episodes" in output_of(sys.executable, "-c", program)


def test_the_training_loop_reads_replies_as_eval_does(loop, model_url, client, tmp_path):
    job = "/hosts/ci-43/etc/cron.d/temp_ctl"
    pivot = json.dumps({"artifact": job, "ioc": job, "type": "PATH_TO_FILE"})
    case = {"pivots": json.dumps([pivot]), "remedies": json.dumps([{"do": "remove", "target": job}])}
    call = {"id": "a", "type": "function", "function": {"name": "submit_case", "arguments": json.dumps(case)}}
    look = json.dumps({"action": "Shell", "command": f"cat {job}"})
    replies = [
        {"content": "Let me think."},
        {"content": f"<think>{look}"},
        {"content": f'<think>{{"action": "SubmitCase"}}</think>Here {{it}} is:\n```json\n{look}\n```'},
        {"content": None, "tool_calls": [call]},
    ]
    told = []

    def model(messages):
        told.append(messages[-1]["content"])
        return {"role": "assistant"} | replies[sum(message["role"] == "assistant" for message in messages)]

    loop["guess"] = loop["play"].__globals__["guess"] = model
    rollout = loop["Rollout"](client.reset("breach_easy", 7))
    loop["play"](client, [rollout], [])
    flags = ["--policy=openai", f"--base-url={model_url}", "--model=m", "--task=breach_easy", "--seed=7", "--json"]
    printed = output_of("postmortem", "eval", *flags, cwd=tmp_path, env=os.environ | {"OPENAI_API_KEY": "none"})

    assert json.loads(printed)["tasks"][0]["mean"] == rollout.episode.score > 0
    assert told[: len(replies)] == told[len(replies) :]


def test_the_training_loop_survives_bad_replies_and_a_lost_episode(loop, client):
    def reply(*calls):
        listed = [{"id": name, "function": {"name": name, "arguments": arguments}} for name, arguments in calls]
        return {"role": "assistant", "tool_calls": listed}

    replies = [
        {"role": "assistant", "content": "Let me think."},
        reply(("read", "{broken"), ("shell", {"command": "ls /hosts"})),
        reply(("submit_case", '{"pivots": []}')),
    ]
    play = loop["play"]
    play.__globals__["generate"] = lambda conversations, _: [
        replies[sum(message["role"] == "assistant" for message in messages)] for messages in conversations
    ]
    kept, lost = (loop["Rollout"](client.reset("breach_easy", 7)) for _ in range(2))
    lost.episode.close()
    play(client, [kept, lost], [])

    assert (kept.episode.score, kept.episode.last.step_count, lost.episode.score) == (0, 4, None)
    told = [
        (message.get("tool_call_id"), message["content"][:5]) for message in kept.messages[2:] if message not in replies
    ]
    assert told == [(None, "ERROR"), ("read", "ERROR"), ("shell", "ci-43")]


@pytest.mark.parametrize(("words", "expected"), [("client.solution(", "messages"), ("gymnasium.make(", "ci-43")])
def test_the_training_pages_short_programs_run(root, words, expected):
    assert expected in output_of(sys.executable, "-c", block_with(words, root / "docs/training.md"))


def test_the_openenv_page_plays_a_site(root, server):
    program = block_with("GenericEnvClient", root / "docs/openenv.md").replace("http://127.0.0.1:7860", server.url)
    printed = output_of(sys.executable, "-c", program)
    assert "THE SITE'S RULES" in printed
    assert float(printed.split()[-1]) == 0


def test_the_python_reference_has_every_public_name(root):
    pm = postmortem
    names = set(pm.__all__)
    for kind in (pm.Client, pm.Episode, pm.Solution):
        names |= {name for name in dir(kind) if not name.startswith("_")}
    for record in (pm.World, pm.LocalServer):
        names |= {field.name for field in dataclasses.fields(record)}
    for message in (pm.StepResult, pm.ForensicObs, pm.GraderReport, pm.Task, pm.TruthDAG):
        names |= set(message.DESCRIPTOR.fields_by_name)
    assert names - set(re.findall(r"`(\w+)[`(]", (root / "docs/python.md").read_text())) == set()
