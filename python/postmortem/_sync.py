"""The blocking client."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar, cast

import grpc

from postmortem import _calls
from postmortem._actions import Action, Pivot, Remedies, Verdict
from postmortem._base import BaseClient
from postmortem._errors import PostmortemError
from postmortem._solution import Solution
from postmortem._wire import CHANNEL_OPTIONS, BaseEpisode, Feedback, Rules, Settings, Split, World
from postmortem.v1 import environment_pb2 as pb
from postmortem.v1 import grader_pb2, run_pb2
from postmortem.v1.environment_pb2_grpc import EnvironmentServiceStub
from postmortem.v1.grader_pb2_grpc import GraderServiceStub
from postmortem.v1.observation_pb2 import StepResult
from postmortem.v1.run_pb2_grpc import RunServiceStub
from postmortem.v1.truth_pb2 import GraderReport, TruthDAG

T = TypeVar("T")


def _run(call: _calls.Call[T]) -> T:
    """Hand a call back what it yields, which has been waited for already."""
    result = None
    try:
        while True:
            result = call.send(result)
    except StopIteration as end:
        return cast(T, end.value)


class Client(BaseClient["Episode"]):
    """A connection to a server. Threads may share it, but not an episode."""

    environment: EnvironmentServiceStub
    """The generated stub, for what the methods here do not cover."""
    grader: GraderServiceStub
    runs: RunServiceStub

    def tasks(self) -> list[pb.Task]:
        return _run(_calls.tasks(self))

    def tools(self, task: str = "", *, shell: bool = False) -> list[pb.Tool]:
        """The actions as tools for a model. Step with {"tool_name": ..., "arguments": ...}.

        Name a breach task to get its tools, which have the shell and remedies.
        """
        return _run(_calls.tools(self, task, shell))

    def reset(
        self,
        task: str = "noisy_entry",
        seed: int = 42,
        *,
        split: Split = "train",
        rules: Rules | None = None,
        feedback: Feedback | None = None,
        techniques: Sequence[str] = (),
        exclude_techniques: Sequence[str] = (),
        shell: bool = False,
        settings: Settings | None = None,
        request_id: str | None = None,
    ) -> Episode:
        """Start an episode. Its first observation says what to report.

        To retry a lost reset without starting a second episode, give both calls the same random request_id.
        """
        world = World(task, seed, split, rules, feedback, techniques, exclude_techniques, shell, settings)
        return _run(_calls.reset(self, world, request_id))

    def reset_many(self, worlds: Iterable[World]) -> list[Episode]:
        """Start episodes in as few calls as the limits allow. Raises BatchError if any fails."""
        return _run(_calls.reset_many(self, worlds))

    def step_many(self, episodes: Sequence[Episode], actions: Iterable[Action]) -> list[StepResult]:
        """Take one action in each episode. Raises BatchError if any call fails."""
        return _run(_calls.step_many(self, episodes, actions))

    def close_many(self, episodes: Iterable[Episode | None]) -> None:
        _run(_calls.close_many(self, episodes))

    def create_suite(
        self,
        name: str,
        tasks: Sequence[str] = (),
        *,
        worlds: int = 100,
        split: Split = "test",
        attempts: int = 3,
        shell: bool = False,
        settings: Settings | None = None,
    ) -> run_pb2.Suite:
        """Make a suite of secret worlds, by default of the intrusion tasks. Repeating it changes nothing."""
        return _run(_calls.create_suite(self, name, tasks, worlds, split, attempts, shell, settings))

    def start_run(self, suite: str, policy: str = "", *, name: str | None = None) -> run_pb2.Run:
        """Use up one of a suite's attempts. Workers that give the same `name` share one run."""
        return _run(_calls.start_run(self, suite, policy, name))

    def take(self, run_id: str) -> Episode | None:
        """Start a run's next episode, or give None once there are no more."""
        return _run(_calls.take(self, run_id))

    def run(self, run_id: str) -> run_pb2.Run:
        """Fetch a run, which has its `results` once it is `complete`."""
        return _run(_calls.get_run(self, run_id))

    def answer_key(self, of: Episode | World) -> grader_pb2.GetAnswerKeyResponse:
        """Reveal the truth, the world's digest and an episode's history. Needs the grader token."""
        return _run(_calls.answer_key(self, of))

    def solution(self, of: Episode | World) -> Solution:
        """Fetch a worked solution of a generated world. Needs the grader token."""
        return _run(_calls.solution(self, of))

    def files(self, of: Episode | World) -> list[grader_pb2.WorldFile]:
        """Reveal every file and folder. Needs the grader token."""
        return _run(_calls.files(self, of))

    def grade(
        self,
        truth: TruthDAG | grader_pb2.GetAnswerKeyResponse,
        pivots: Iterable[Pivot],
        *,
        verdict: Verdict = "compromised",
        remedies: Remedies = (),
        rules: Rules | None = None,
        remaining_budget: int = 0,
    ) -> GraderReport:
        """Grade a case made outside an episode."""
        return _run(_calls.grade(self, truth, pivots, verdict, remedies, rules, remaining_budget))

    def close(self) -> None:
        """End the connection. Episodes stay on the server until they are closed or expire."""
        self._channel.close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self, address: str, credentials: grpc.ChannelCredentials | None) -> grpc.Channel:
        if credentials is None:
            self._channel = grpc.insecure_channel(address, CHANNEL_OPTIONS)
        else:
            self._channel = grpc.secure_channel(address, credentials, CHANNEL_OPTIONS)
        return self._channel

    def _new_episode(self, start: pb.ResetResponse) -> Episode:
        return Episode(self, start)

    def _sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def _begin_batch(self, batch: pb.BatchRequest) -> Callable[[], pb.BatchResponse]:
        return self.environment.Batch.future(batch, **self._call_options).result

    def _start_batch(self, batch: pb.BatchRequest) -> Callable[[], list[pb.Outcome]]:
        """Send a batch, and give a function that waits for its outcomes."""
        return partial(_run, _calls.start_batch(self, batch))


class Episode(BaseEpisode):
    """One pass through one world. As a context manager it closes itself."""

    __slots__ = ("_client",)

    def __init__(self, client: Client, start: pb.ResetResponse) -> None:
        super().__init__(start)
        self._client = client

    def step(self, action: Action) -> StepResult:
        """Take an action.

        A lost call is repeated. If it fails all the same, or is cancelled, repeating it is safe: the step is charged
        once. A different action goes on from wherever the episode stands, and its own call is not safe to repeat.
        """
        return _run(_calls.step(self._client, self, action))

    def close(self) -> None:
        """Free the episode on the server. One that is done already counts against no limit."""
        _run(_calls.close(self._client, self))

    def __enter__(self) -> Episode:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(PostmortemError):  # it expires anyway, and the block's own error matters more
            self.close()
