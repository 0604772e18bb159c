"""Measure /ws and the vector env beside OpenEnv's own server hosting an environment that does nothing."""

import asyncio
import json
import selectors
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import psutil
from openenv import GenericEnvClient
from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.uri import parse_uri

import postmortem as pm
from postmortem.adapters.gymnasium import ForensicsVectorEnv

ROUNDS = 7
SOCKETS = 32
SOCKET_EPISODES = 900  # a socket each, within the usual limit of 1,024 open files
NUM_ENVS = 1024
VECTOR_STEPS = 100

Script = tuple[dict[str, Any], list[dict[str, Any]]]


def serve_nothing(descriptor: int) -> None:
    import uvicorn
    from openenv.core import env_server

    class AnyAction(env_server.Action):  # type: ignore[misc]
        model_config = {"extra": "allow"}  # noqa: RUF012

    class Nothing(env_server.Environment):  # type: ignore[misc]
        SUPPORTS_CONCURRENT_SESSIONS = True

        # The awaitable forms spare the server a hop to a thread.
        async def reset_async(self, *_: Any, **__: Any) -> Any:
            return env_server.Observation()

        async def step_async(self, *_: Any, **__: Any) -> Any:
            return env_server.Observation(reward=0.0)

        reset, step, state = reset_async, step_async, None

    app = env_server.create_fastapi_app(
        Nothing, AnyAction, env_server.Observation, max_concurrent_envs=3 * SOCKET_EPISODES
    )
    # Without compression, since postmortem declines it too.
    uvicorn.Server(uvicorn.Config(app, log_level="error", ws_per_message_deflate=False)).run(
        [socket.socket(fileno=descriptor)]
    )


@contextmanager
def openenv_server() -> Iterator[tuple[str, int]]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = subprocess.Popen([sys.executable, __file__, str(listener.fileno())], pass_fds=[listener.fileno()])
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}", process.pid
        finally:
            process.terminate()
            process.wait()


def baseline_scripts(first_seed: int) -> list[Script]:
    """What the baseline does in as many worlds, a third from each classic task."""
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder, "run.jsonl")
        tasks, seeds = (
            "noisy_entry,stealthy_persistence,timestomp_proxy",
            f"{first_seed}-{first_seed + SOCKET_EPISODES // 3 - 1}",
        )
        command = ["postmortem", "eval", "--task", tasks, "--seeds", seeds, "--out", str(run)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        episodes = map(json.loads, run.read_text(encoding="utf-8").splitlines()[1:])
        return [({"task": e["task"], "seed": e["seed"]}, [step["action"] for step in e["steps"]]) for e in episodes]


def measure(pid: int, work: Callable[[], int]) -> tuple[float, float]:
    """Give the server's CPU in microseconds per step, and the steps per second."""
    server = psutil.Process(pid)
    cpu, started = sum(server.cpu_times()[:2]), time.perf_counter()
    steps = work()
    return (sum(server.cpu_times()[:2]) - cpu) / steps * 1e6, steps / (time.perf_counter() - started)


def one_client(url: str, pid: int, scripts: list[Script]) -> tuple[float, float]:
    """OpenEnv's own client plays the scripts. On both servers a reset counts as a step."""

    async def play() -> int:
        async with GenericEnvClient(url, connect_timeout_s=120) as client:
            for world, actions in scripts:
                await client.reset(**world)
                for action in actions:
                    if "error" in (await client.step(action)).observation["metadata"]:
                        raise RuntimeError("a step was refused")
        return sum(1 + len(actions) for _, actions in scripts)

    return measure(pid, lambda: asyncio.run(play()))


def bare_sockets(url: str, pid: int, scripts: list[Script]) -> tuple[float, float]:
    """Steps alone, one under way on each socket. With no client library in the way, the server sets the pace."""

    def frame(kind: str, data: dict[str, Any]) -> bytes:
        return Frame(Opcode.TEXT, json.dumps({"type": kind, "data": data}).encode()).serialize(mask=True)

    def receive(connection: socket.socket) -> None:
        # A reply this small arrives whole on loopback.
        if b'"observation"' not in (reply := connection.recv(65536)) or b'"error"' in reply:
            raise RuntimeError(reply)

    with ExitStack() as stack:
        waiting = stack.enter_context(selectors.DefaultSelector())
        ready = []
        for world, actions in scripts:
            connection = stack.enter_context(bare_socket(url))
            connection.sendall(frame("reset", world))
            receive(connection)
            ready.append((connection, iter([frame("step", action) for action in actions])))

        def work() -> int:
            while ready or waiting.get_map():
                while ready and len(waiting.get_map()) < SOCKETS:
                    connection, unsent = ready.pop()
                    connection.sendall(next(unsent))
                    waiting.register(connection, selectors.EVENT_READ, (connection, unsent))
                for key, _ in waiting.select():
                    connection, unsent = key.data
                    receive(connection)
                    if message := next(unsent, None):
                        connection.sendall(message)
                    else:
                        waiting.unregister(connection)
            return sum(len(actions) for _, actions in scripts)

        return measure(pid, work)


def bare_socket(url: str) -> socket.socket:
    address = parse_uri(url.replace("http", "ws") + "/ws")
    connection = socket.create_connection((address.host, address.port), timeout=60)
    connection.sendall(ClientProtocol(address).connect().serialize())
    if b" 101 " not in (reply := connection.recv(65536)):
        raise RuntimeError(reply)
    return connection


def vector_round(server: pm.LocalServer, seed: int) -> tuple[float, float]:
    """Ten-step episodes in new worlds, as JSON text. Their resets are timed, but not counted as steps."""
    log, program = "/var/log/auth.log", "/usr/bin/login"
    script = [
        {"action": "Search", "query": "password"},
        {"action": "Read", "path": log},
        {"action": "Read", "path": log, "offset": 800},
        {"action": "Search", "query": "curl"},
        {"action": "Read", "path": "/var/log/syslog"},
        {"action": "Inspect", "path": program},
        {"action": "Read", "path": program},
        {"action": "Read", "path": "/var/spool/cron/crontabs"},
        {"action": "Tag", "label": "program", "value": program},
        {"action": "SubmitCase", "pivots": [{"artifact": program, "ioc": program, "type": "PATH_TO_FILE"}]},
    ]
    turns = [[json.dumps(action)] * NUM_ENVS for action in [*script, "ignored, as the episode resets"]]
    with closing(ForensicsVectorEnv(NUM_ENVS, "timestomp_proxy", address=server.address)) as envs:
        envs.reset(seed=seed * NUM_ENVS)

        def work() -> int:
            for actions in turns * (VECTOR_STEPS // len(script)):
                if envs.step(actions)[4]["error"].any():
                    raise RuntimeError("a step was refused")
            return VECTOR_STEPS * NUM_ENVS

        return measure(server.pid, work)


def main() -> None:
    # Every measurement of every round has worlds that the server has not made yet.
    scripts = [baseline_scripts((1 << 32) + n * SOCKET_EPISODES) for n in range(2 * ROUNDS)]
    with openenv_server() as (peer_url, peer_pid), pm.local_server() as ours:
        peer = (peer_url, peer_pid)
        measurements: dict[str, Callable[[int], tuple[float, float]]] = {
            "OpenEnv doing nothing, one client": lambda n: one_client(*peer, scripts[n]),
            "postmortem /ws, one client": lambda n: one_client(ours.url, ours.pid, scripts[n]),
            f"postmortem vector env of {NUM_ENVS}": lambda n: vector_round(ours, n),
            f"OpenEnv doing nothing, {SOCKETS} bare sockets": lambda n: bare_sockets(*peer, scripts[~n]),
            f"postmortem /ws, {SOCKETS} bare sockets": lambda n: bare_sockets(ours.url, ours.pid, scripts[~n]),
        }
        rounds = [{name: take(n) for name, take in measurements.items()} for n in range(ROUNDS)]
    for name in measurements:
        cpu, rate = (statistics.median(taken[name][figure] for taken in rounds) for figure in (0, 1))
        if name.startswith("OpenEnv"):
            peer_cpu, peer_rate = cpu, rate
        print(
            f"{name:40}{cpu:6.1f} µs of server CPU ({cpu / peer_cpu:.2f}x){rate:8.0f} steps/s ({rate / peer_rate:.1f}x)"
        )


if __name__ == "__main__":
    serve_nothing(int(sys.argv[1])) if sys.argv[1:] else main()
