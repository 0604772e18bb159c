"""The asyncio client: the blocking one, awaited."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, TypeVar, cast

import grpc

from postmortem import _calls
from postmortem._actions import Action, Pivot, Remedies, Verdict
from postmortem._base import BaseClient
from postmortem._errors import PostmortemError
from postmortem._solution import Solution
from postmortem._wire import CHANNEL_OPTIONS, BaseEpisode, Feedback, Rules, Settings, Split, World
from postmortem.v1 import environment_pb2 as pb
from postmortem.v1 import grader_pb2, run_pb2
from postmortem.v1.observation_pb2 import StepResult
from postmortem.v1.truth_pb2 import GraderReport, TruthDAG

if TYPE_CHECKING:
    from postmortem.v1.environment_pb2_grpc import EnvironmentServiceAsyncStub
    from postmortem.v1.grader_pb2_grpc import GraderServiceAsyncStub
    from postmortem.v1.run_pb2_grpc import RunServiceAsyncStub

T = TypeVar("T")


async def _run(call: _calls.Call[T]) -> T:
    """Await what a call yields, and hand it the result or the failure."""
    try:
        pending = next(call)
        while True:
            try:
                result = await pending
            except grpc.RpcError as error:
                pending = call.throw(error)
            else:
                pending = call.send(result)
    except StopIteration as end:
        return cast(T, end.value)


class AsyncClient(BaseClient["AsyncEpisode"]):
    """A connection to a server. Make it inside the event loop. Tasks may share it, but not an episode."""

    environment: EnvironmentServiceAsyncStub
    """The generated stub, for what the methods here do not cover."""
    grader: GraderServiceAsyncStub
    runs: RunServiceAsyncStub

    async def tasks(self) -> list[pb.Task]:
        return await _run(_calls.tasks(self))

    async def tools(self, task: str = "", *, shell: bool = False) -> list[pb.Tool]:
        """The actions as tools for a model. Step with {"tool_name": ..., "arguments": ...}.

        Name a breach task to get its tools, which have the shell and remedies.
        """
        return await _run(_calls.tools(self, task, shell))

    async def reset(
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
    ) -> AsyncEpisode:
        """Start an episode. Its first observation says what to report.

        To retry a lost reset without starting a second episode, give both calls the same random request_id.
        """
        world = World(task, seed, split, rules, feedback, techniques, exclude_techniques, shell, settings)
        return await _run(_calls.reset(self, world, request_id))

    async def reset_many(self, worlds: Iterable[World]) -> list[AsyncEpisode]:
        """Start episodes in as few calls as the limits allow. Raises BatchError if any fails."""
        return await _run(_calls.reset_many(self, worlds))

    async def step_many(self, episodes: Sequence[AsyncEpisode], actions: Iterable[Action]) -> list[StepResult]:
        """Take one action in each episode. Raises BatchError if any call fails."""
        return await _run(_calls.step_many(self, episodes, actions))

    async def close_many(self, episodes: Iterable[AsyncEpisode | None]) -> None:
        await _run(_calls.close_many(self, episodes))

    async def create_suite(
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
        return await _run(_calls.create_suite(self, name, tasks, worlds, split, attempts, shell, settings))

    async def start_run(self, suite: str, policy: str = "", *, name: str | None = None) -> run_pb2.Run:
        """Use up one of a suite's attempts. Workers that give the same `name` share one run."""
        return await _run(_calls.start_run(self, suite, policy, name))

    async def take(self, run_id: str) -> AsyncEpisode | None:
        """Start a run's next episode, or give None once there are no more."""
        return await _run(_calls.take(self, run_id))

    async def run(self, run_id: str) -> run_pb2.Run:
        """Fetch a run, which has its `results` once it is `complete`."""
        return await _run(_calls.get_run(self, run_id))

    async def answer_key(self, of: AsyncEpisode | World) -> grader_pb2.GetAnswerKeyResponse:
        """Reveal the truth, the world's digest and an episode's history. Needs the grader token."""
        return await _run(_calls.answer_key(self, of))

    async def solution(self, of: AsyncEpisode | World) -> Solution:
        """Fetch a worked solution of a generated world. Needs the grader token."""
        return await _run(_calls.solution(self, of))

    async def files(self, of: AsyncEpisode | World) -> list[grader_pb2.WorldFile]:
        """Reveal every file and folder. Needs the grader token."""
        return await _run(_calls.files(self, of))

    async def grade(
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
        return await _run(_calls.grade(self, truth, pivots, verdict, remedies, rules, remaining_budget))

    async def close(self) -> None:
        """End the connection. Episodes stay on the server until they are closed or expire."""
        await self._channel.close()

    async def __aenter__(self) -> AsyncClient:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _connect(self, address: str, credentials: grpc.ChannelCredentials | None) -> grpc.aio.Channel:
        if credentials is None:
            self._channel = grpc.aio.insecure_channel(address, CHANNEL_OPTIONS)
        else:
            self._channel = grpc.aio.secure_channel(address, credentials, CHANNEL_OPTIONS)
        return self._channel

    def _new_episode(self, start: pb.ResetResponse) -> AsyncEpisode:
        return AsyncEpisode(self, start)

    def _sleep(self, seconds: float) -> Awaitable[None]:
        return asyncio.sleep(seconds)

    def _begin_batch(self, batch: pb.BatchRequest) -> Callable[[], Awaitable[pb.BatchResponse]]:
        # Sent only when it is waited for, so that a cancelled batch sends no more of its parts.
        return partial(self.environment.Batch, batch, **self._call_options)


class AsyncEpisode(BaseEpisode):
    """One pass through one world. As a context manager it closes itself."""

    __slots__ = ("_client",)

    def __init__(self, client: AsyncClient, start: pb.ResetResponse) -> None:
        super().__init__(start)
        self._client = client

    async def step(self, action: Action) -> StepResult:
        """Take an action.

        A lost call is repeated. If it fails all the same, or is cancelled, repeating it is safe: the step is charged
        once. A different action goes on from wherever the episode stands, and its own call is not safe to repeat.
        """
        return await _run(_calls.step(self._client, self, action))

    async def close(self) -> None:
        """Free the episode on the server. One that is done already counts against no limit."""
        await _run(_calls.close(self._client, self))

    async def __aenter__(self) -> AsyncEpisode:
        return self

    async def __aexit__(self, *_: object) -> None:
        with suppress(PostmortemError):  # it expires anyway, and the block's own error matters more
            await self.close()
