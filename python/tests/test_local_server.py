import os
import subprocess
import sys

import pytest

import postmortem as pm


def test_stops_with_the_block():
    with pm.local_server() as server, pm.Client(server.address) as client, client.reset() as episode:
        assert episode.observation.remaining_budget == 50
    with pytest.raises(ProcessLookupError):
        os.kill(server.pid, 0)


def test_stops_when_its_parent_is_killed():
    script = "import os, postmortem\nwith postmortem.local_server():\n print('up', flush=True); os.kill(os.getpid(), 9)"
    # The server shares the script's stderr, so this returns only once the server is gone.
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (finished.returncode, finished.stdout) == (-9, "up\n")


def test_a_world_key_changes_the_worlds(client):
    with (
        pm.local_server(world_key="k", grader_token="t") as server,
        pm.Client(server.address, grader_token="t") as keyed,
    ):
        assert keyed.answer_key(pm.World()).digest != client.answer_key(pm.World()).digest


def test_says_why_it_cannot_start(capfd):
    with pytest.raises(FileNotFoundError, match="go install"), pm.local_server(binary="no-such-program"):
        pass
    with pytest.raises(RuntimeError, match="did not start"), pm.local_server(flags=["--max-episodes=0"]):
        pass
    assert "--max-episodes" in capfd.readouterr().err
