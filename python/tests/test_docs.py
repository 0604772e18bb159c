"""Runs the code blocks of the pages that a new user follows, in a copy of the checkout."""

import os
import re
import subprocess
import sys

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
    "docs/quickstart.md": ["timestomp_proxy", '"score":0.3', "score 1.0", "file(s) matched"],
    "docs/real-tasks.md": ["shop01@1", "1.000"],
}


@pytest.fixture(scope="module")
def programs(sources):
    """The bin folder of an empty virtual environment, into which the pages install."""
    subprocess.run([sys.executable, "-m", "venv", sources.parent / "venv"], check=True)
    return sources.parent / "venv" / "bin"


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
        for language, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (sources / page).read_text()):
            local = block.replace("localhost:7860", server.url).replace("127.0.0.1:7861", server.address)
            command = command_for(language, local, sources)
            ended = subprocess.run(command, cwd=sources, env=environment, capture_output=True, text=True)
            assert ended.returncode == 0, block + ended.stderr
            printed += ended.stdout
    for expected in PAGES[page]:
        assert expected in printed
