"""Each call's request, retries and result, written once for the blocking and the asyncio client.

A call is a generator that has `yield` where a coroutine would have `await`. For the blocking client the value yielded
is a finished result, which it sends straight back. The asyncio client awaits the value first.

To add an RPC, write its generator here, and give each client a one-line method that runs it.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import grpc

from postmortem import _wire
from postmortem._actions import Action, Pivot, Remedies, Verdict, enum_value, submit_case
from postmortem._base import BaseClient, EpisodeT
from postmortem._errors import PostmortemError, translated
from postmortem._retry import Attempts
from postmortem._solution import Solution
from postmortem._wire import BaseEpisode, Rules, Settings, Split, World
from postmortem.v1 import environment_pb2 as pb
from postmortem.v1 import grader_pb2, run_pb2, truth_pb2
from postmortem.v1.observation_pb2 import StepResult
from postmortem.v1.truth_pb2 import GraderReport, TruthDAG

T = TypeVar("T")
Request = TypeVar("Request")
Reply = TypeVar("Reply")

Call: TypeAlias = Generator[Any, Any, T]
AnyClient: TypeAlias = BaseClient[BaseEpisode]

if TYPE_CHECKING:
    Method: TypeAlias = grpc.UnaryUnaryMultiCallable[Request, Reply] | grpc.aio.UnaryUnaryMultiCallable[Request, Reply]


def tasks(client: AnyClient) -> Call[list[pb.Task]]:
    reply = yield from _ask(client, client.environment.ListTasks, pb.ListTasksRequest())
    return list(reply.tasks)


def tools(client: AnyClient, task: str, shell: bool) -> Call[list[pb.Tool]]:
    reply = yield from _ask(client, client.environment.ListTools, pb.ListToolsRequest(task=task, shell=shell))
    return list(reply.tools)


def reset(client: BaseClient[EpisodeT], world: World, request_id: str | None) -> Call[EpisodeT]:
    request = _wire.fill_reset(pb.ResetRequest(), world, request_id)
    reply = yield from _ask(client, client.environment.Reset, request)
    return client._new_episode(reply)


def step(client: AnyClient, episode: BaseEpisode, action: Action) -> Call[StepResult]:
    request = _wire.fill_step(pb.StepRequest(), episode, action)
    try:
        reply = yield from _ask(client, client.environment.Step, request, safe=request.HasField("step_index"))
    except PostmortemError as error:
        _wire.note_failure(episode, error)
        raise
    return _wire.settle(episode, reply.result)


def close(client: AnyClient, episode: BaseEpisode) -> Call[None]:
    yield from _ask(client, client.environment.Close, pb.CloseRequest(episode_id=episode.id))


def reset_many(client: BaseClient[EpisodeT], worlds: Iterable[World]) -> Call[list[EpisodeT]]:
    outcomes = yield from start_batch(client, _wire.reset_batch(worlds))
    return _wire.checked([client._new_episode(outcome.reset_episode) for outcome in outcomes], outcomes)


def step_many(client: AnyClient, episodes: Sequence[BaseEpisode], actions: Iterable[Action]) -> Call[list[StepResult]]:
    outcomes = yield from start_batch(client, _wire.step_batch(episodes, actions))
    return _wire.advance(episodes, outcomes)


def close_many(client: AnyClient, episodes: Iterable[BaseEpisode | None]) -> Call[None]:
    outcomes = yield from start_batch(client, _wire.close_batch(episodes))
    _wire.checked(outcomes, outcomes)


def create_suite(
    client: AnyClient,
    name: str,
    tasks: Sequence[str],
    worlds: int,
    split: Split,
    attempts: int,
    shell: bool,
    settings: Settings | None,
) -> Call[run_pb2.Suite]:
    tasks = [tasks] if isinstance(tasks, str) else tasks
    suite = run_pb2.Suite(name=name, tasks=tasks, worlds=worlds, split=split, max_attempts=attempts, shell=shell)
    suite.settings.update(_wire.given_settings(settings))
    reply = yield from _ask(client, client.runs.CreateSuite, run_pb2.CreateSuiteRequest(suite=suite))
    return reply.suite


def start_run(client: AnyClient, suite: str, policy: str, name: str | None) -> Call[run_pb2.Run]:
    request = run_pb2.CreateRunRequest(suite=suite, policy=policy, request_id=name or _wire.new_request_id())
    reply = yield from _ask(client, client.runs.CreateRun, request)
    return reply.run


def take(client: BaseClient[EpisodeT], run_id: str) -> Call[EpisodeT | None]:
    request = run_pb2.TakeEpisodeRequest(run_id=run_id, request_id=_wire.new_request_id())
    reply = yield from _ask(client, client.runs.TakeEpisode, request)
    return client._new_episode(reply.episode) if reply.HasField("episode") else None


def get_run(client: AnyClient, run_id: str) -> Call[run_pb2.Run]:
    reply = yield from _ask(client, client.runs.GetRun, run_pb2.GetRunRequest(run_id=run_id))
    return reply.run


def answer_key(client: AnyClient, of: BaseEpisode | World) -> Call[grader_pb2.GetAnswerKeyResponse]:
    request = grader_pb2.GetAnswerKeyRequest(world=_wire.world_ref(of))
    return (yield from _ask(client, client.grader.GetAnswerKey, request))


def solution(client: AnyClient, of: BaseEpisode | World) -> Call[Solution]:
    request = grader_pb2.GetSolutionRequest(world=_wire.world_ref(of))
    reply = yield from _ask(client, client.grader.GetSolution, request)
    offered = yield from tools(client, reply.task, shell=False)
    return Solution(reply.first_view, reply.budget, list(reply.steps), offered)


def files(client: AnyClient, of: BaseEpisode | World) -> Call[list[grader_pb2.WorldFile]]:
    request = grader_pb2.ListFilesRequest(world=_wire.world_ref(of))
    found: list[grader_pb2.WorldFile] = []
    while request.page_token or not found:
        page = yield from _ask(client, client.grader.ListFiles, request)
        found.extend(page.files)
        request.page_token = page.next_page_token
    return found


def grade(
    client: AnyClient,
    truth: TruthDAG | grader_pb2.GetAnswerKeyResponse,
    pivots: Iterable[Pivot],
    verdict: Verdict,
    remedies: Remedies,
    rules: Rules | None,
    remaining_budget: int,
) -> Call[GraderReport]:
    request = grader_pb2.GradeRequest(
        truth_dag=truth if isinstance(truth, TruthDAG) else truth.truth_dag,
        submission=submit_case(pivots, verdict, remedies).submit_case,
        rules=enum_value(truth_pb2.Rules, rules),
        remaining_budget=remaining_budget,
    )
    reply = yield from _ask(client, client.grader.Grade, request)
    return reply.report


def start_batch(client: AnyClient, batch: pb.BatchRequest) -> Call[list[pb.Outcome]]:
    """Begin a batch now, in parts that fit the limits. The call that this gives collects the outcomes."""
    begun = [(part, client._begin_batch(part)) for part in _wire.within_limits(batch)]

    def collect() -> Call[list[pb.Outcome]]:
        outcomes: list[pb.Outcome] = []
        for part, wait in begun:
            try:
                reply = yield from _finish_part(client, part, wait)
                outcomes.extend(reply.outcomes)
            except PostmortemError as error:
                outcomes.extend(_wire.failed_outcomes(part, error))
        return outcomes

    return collect()


def _finish_part(client: AnyClient, part: pb.BatchRequest, wait: Callable[[], object]) -> Call[pb.BatchResponse]:
    attempts = Attempts(client._patience)
    while True:
        try:
            reply: pb.BatchResponse = yield from _attempt(client, wait)
            _wire.raise_if_lost(reply)
            return reply
        except PostmortemError as error:
            # Asked only after a failure, since it reads every operation.
            if not _wire.safe_to_repeat(part):
                raise
            yield client._sleep(attempts.pause_after(error))
            wait = client._begin_batch(part)


def _ask(client: AnyClient, method: Method[Request, Reply], request: Request, *, safe: bool = True) -> Call[Reply]:
    """Make one RPC, and repeat it after a passing failure if that is `safe`."""
    send = partial(method, request, **client._call_options)
    attempts = Attempts(client._patience, safe)
    while True:
        try:
            reply: Reply = yield from _attempt(client, send)
            return reply
        except PostmortemError as error:
            yield client._sleep(attempts.pause_after(error))


def _attempt(client: AnyClient, send: Callable[[], object]) -> Call[Any]:
    try:
        reply = yield send()
    except grpc.RpcError as error:
        raise translated(error) from None
    client._patience.answered = True
    return reply
