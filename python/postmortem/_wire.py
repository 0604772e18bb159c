"""Builds requests and reads replies, for the blocking and the asyncio client alike."""

import operator
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, TypeVar

import grpc

from postmortem._actions import Action, enum_value, fill_action
from postmortem._errors import BatchError, PostmortemError, item_error
from postmortem.v1 import environment_pb2, truth_pb2
from postmortem.v1.environment_pb2 import BatchRequest, Outcome, ResetRequest, ResetResponse, StepRequest
from postmortem.v1.grader_pb2 import WorldRef
from postmortem.v1.observation_pb2 import ForensicObs, StepResult

DEFAULT_ADDRESS = "127.0.0.1:7861"
DEFAULT_TIMEOUT = 60.0
CHANNEL_OPTIONS: list[tuple[str, int | str]] = [
    ("grpc.max_receive_message_length", 128 << 20),
    # A replica that vanishes without a word then fails its calls, which are repeated elsewhere.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    # Spread calls over every address that the name has, and come back soon to one that was down.
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 2000),
]

_MAX_BATCH_OPERATIONS = 4096
_MAX_BATCH_BYTES = 8 << 20

Rules: TypeAlias = Literal["classic", "strict", "balanced"]
Feedback: TypeAlias = Literal["dense", "terminal"]
Split: TypeAlias = Literal["train", "validation", "test"]
Settings: TypeAlias = Mapping[str, int]

T = TypeVar("T")


def _names(given: Sequence[str] | None) -> tuple[str, ...]:
    listed = given.split(",") if isinstance(given, str) else given
    return tuple(listed or ())


def _integer(name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None


def given_settings(settings: Mapping[str, int | None] | None) -> dict[str, int]:
    """Leave out those that are None, as a dataset's column has them where another row sets more."""
    return {name: _integer(name, value) for name, value in (settings or {}).items() if value is not None}


@dataclass(frozen=True, slots=True)
class World:
    """Picks a world and how it is played. None leaves a choice to the task."""

    task: str = "noisy_entry"
    seed: int = 42
    split: Split = "train"
    rules: Rules | None = None
    feedback: Feedback | None = None
    techniques: Sequence[str] = ()
    """A curriculum for the intrusion tasks: techniques' names or ATT&CK ids."""
    exclude_techniques: Sequence[str] = ()
    """Techniques that the world does not have, named in the same way."""
    shell: bool = False
    """Offers the Shell action. The world stays the same."""
    settings: Settings | None = field(default=None, hash=False)
    """Overrides a breach task's presets, such as {"hosts": 3}. `Task.settings` lists them."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "techniques", _names(self.techniques))
        object.__setattr__(self, "exclude_techniques", _names(self.exclude_techniques))
        object.__setattr__(self, "settings", given_settings(self.settings) or None)
        if not 0 <= _integer("seed", self.seed) < 1 << 63:
            raise ValueError(f"seed {self.seed} is out of range; a seed is an integer from 0 to 2^63 - 1")


class BaseEpisode:
    """What is known of an episode without asking the server."""

    __slots__ = ("_unanswered", "id", "last", "start")

    def __init__(self, start: ResetResponse) -> None:
        self.id: str = start.episode_id
        self.start = start
        """The task version, the rules and the first observation."""
        self.last: StepResult = start.result
        """The latest result."""
        # The last action sent, if its call failed. The server may have taken it.
        self._unanswered: object = None

    @property
    def observation(self) -> ForensicObs:
        return self.last.observation

    @property
    def done(self) -> bool:
        return self.last.done

    @property
    def score(self) -> float | None:
        """The grader's score, or None until the episode is over. In a scored run it stays None."""
        return self.last.report.score if self.last.done and not self.last.report.withheld else None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.start.task} steps={self.last.step_count} score={self.score}>"


def check_address(address: str) -> str:
    if address.startswith(("http://", "https://")):
        raise ValueError(f"give the gRPC address as HOST:PORT, such as {DEFAULT_ADDRESS}, not {address}")
    return address


def call_metadata(token: str | None, grader_token: str | None) -> tuple[tuple[str, str], ...]:
    token = token or os.environ.get("POSTMORTEM_TOKEN", "").strip()
    headers = {"authorization": token and f"Bearer {token}", "x-grader-token": grader_token}
    return tuple((name, value) for name, value in headers.items() if value)


def attached(episode_id: str, steps: int) -> ResetResponse:
    return ResetResponse(episode_id=episode_id, result=StepResult(step_count=steps))


def new_request_id() -> str:
    return secrets.token_hex(16)


def safe_to_repeat(batch: BatchRequest) -> bool:
    return all(not o.HasField("step") or o.step.HasField("step_index") for o in batch.operations)


def raise_if_lost(reply: environment_pb2.BatchResponse) -> None:
    """Treat a batch as lost if the store was down for any of it, or the server had no room.

    What took effect is answered again.
    """
    for outcome in reply.outcomes:
        if not outcome.HasField("error"):
            continue
        error = item_error(outcome.error.code, outcome.error.message, outcome.error.retry_after_ms / 1000 or None)
        if error.code == grpc.StatusCode.UNAVAILABLE or error.retry_after is not None:
            raise error


def fill_reset(request: ResetRequest, world: World, request_id: str | None = None) -> ResetRequest:
    request.task = world.task
    request.seed = world.seed
    request.split = world.split
    request.techniques.extend(world.techniques)
    request.exclude_techniques.extend(world.exclude_techniques)
    request.shell = world.shell
    if world.settings:
        request.settings.update(world.settings)
    request.rules = enum_value(truth_pb2.Rules, world.rules)
    request.feedback = enum_value(environment_pb2.Feedback, world.feedback)
    request.request_id = request_id or new_request_id()
    return request


def fill_step(request: StepRequest, episode: BaseEpisode, action: Action) -> StepRequest:
    if action is None:
        action = ""
    request.episode_id = episode.id
    fill_action(request.action, action)
    if episode._unanswered is None or episode._unanswered == action:
        request.step_index = episode.last.step_count
    episode._unanswered = action
    return request


def settle(episode: BaseEpisode, result: StepResult) -> StepResult:
    episode.last, episode._unanswered = result, None
    return result


def note_failure(episode: BaseEpisode, error: PostmortemError) -> None:
    if error.code == grpc.StatusCode.ABORTED:
        episode._unanswered = error  # someone else has stepped it, so no action is a retry


def world_ref(of: BaseEpisode | World) -> WorldRef:
    if isinstance(of, World):
        return WorldRef(
            task=of.task,
            seed=of.seed,
            split=of.split,
            techniques=of.techniques,
            exclude_techniques=of.exclude_techniques,
            settings=of.settings,
        )
    return WorldRef(episode_id=of.id)


def reset_batch(worlds: Iterable[World]) -> BatchRequest:
    batch = BatchRequest()
    for world in worlds:
        fill_reset(batch.operations.add().reset_episode, world)
    return batch


def step_batch(episodes: Sequence[BaseEpisode], actions: Iterable[Action]) -> BatchRequest:
    if len(set(episodes)) < len(episodes):
        raise ValueError("step_many takes each episode once; put a second action in a later call")
    actions = list(actions)
    if len(actions) != len(episodes):
        raise ValueError(f"step_many got {len(episodes)} episodes and {len(actions)} actions; give one for each")
    batch = BatchRequest()
    add = batch.operations.add
    for episode, action in zip(episodes, actions, strict=True):
        fill_step(add().step, episode, action)
    return batch


def close_batch(episodes: Iterable[BaseEpisode | None]) -> BatchRequest:
    batch = BatchRequest()
    for episode in filter(None, episodes):
        batch.operations.add().close.episode_id = episode.id
    return batch


def within_limits(batch: BatchRequest) -> Iterator[BatchRequest]:
    """Halve a batch until each part fits one call. An oversized operation ends up alone, and fails alone."""
    count = len(batch.operations)
    if count > _MAX_BATCH_OPERATIONS or (count > 1 and batch.ByteSize() > _MAX_BATCH_BYTES):
        yield from within_limits(BatchRequest(operations=batch.operations[: count // 2]))
        yield from within_limits(BatchRequest(operations=batch.operations[count // 2 :]))
    elif count:
        yield batch


def failed_outcomes(batch: BatchRequest, error: PostmortemError) -> list[Outcome]:
    failure = environment_pb2.OperationError(code=error.code.value[0], message=error.message)
    return [Outcome(error=failure)] * len(batch.operations)


def advance(episodes: Sequence[BaseEpisode], outcomes: Sequence[Outcome]) -> list[StepResult]:
    results = []
    for episode, outcome in zip(episodes, outcomes, strict=True):
        if outcome.HasField("step"):
            settle(episode, outcome.step.result)
        else:
            note_failure(episode, item_error(outcome.error.code, outcome.error.message))
        results.append(episode.last)
    return checked(results, outcomes)


def checked(results: list[T], outcomes: Sequence[Outcome]) -> list[T]:
    """Give the results, unless any outcome is an error."""
    errors = {i: item_error(o.error.code, o.error.message) for i, o in enumerate(outcomes) if o.HasField("error")}
    if errors:
        partial: list[Any] = [None if i in errors else result for i, result in enumerate(results)]
        raise BatchError(partial, errors)
    return results
