"""What the blocking and the asyncio client hold in common: settings, stubs, and the I/O that each must supply."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import grpc

from postmortem import _wire
from postmortem._retry import DEFAULT_RETRY_FOR, Patience
from postmortem.v1.environment_pb2 import BatchRequest, ResetResponse
from postmortem.v1.environment_pb2_grpc import EnvironmentServiceStub
from postmortem.v1.grader_pb2_grpc import GraderServiceStub
from postmortem.v1.run_pb2_grpc import RunServiceStub

if TYPE_CHECKING:
    from postmortem.v1.environment_pb2_grpc import EnvironmentServiceAsyncStub
    from postmortem.v1.grader_pb2_grpc import GraderServiceAsyncStub
    from postmortem.v1.run_pb2_grpc import RunServiceAsyncStub

EpisodeT = TypeVar("EpisodeT", bound=_wire.BaseEpisode, covariant=True)


class BaseClient(ABC, Generic[EpisodeT]):
    environment: EnvironmentServiceStub | EnvironmentServiceAsyncStub
    grader: GraderServiceStub | GraderServiceAsyncStub
    runs: RunServiceStub | RunServiceAsyncStub

    def __init__(
        self,
        address: str = _wire.DEFAULT_ADDRESS,
        *,
        token: str | None = None,
        grader_token: str | None = None,
        retry_for: float = DEFAULT_RETRY_FOR,
        timeout: float | None = _wire.DEFAULT_TIMEOUT,
        credentials: grpc.ChannelCredentials | None = None,
    ) -> None:
        """`token` is a tenant's, by default $POSTMORTEM_TOKEN. A lost call is repeated for `retry_for` seconds."""
        channel = self._connect(_wire.check_address(address), credentials)
        self._call_options: dict[str, Any] = {"timeout": timeout, "metadata": _wire.call_metadata(token, grader_token)}
        self._patience = Patience(retry_for)
        self.environment = EnvironmentServiceStub(channel)
        self.grader = GraderServiceStub(channel)
        self.runs = RunServiceStub(channel)

    def attach(self, episode_id: str, steps: int = 0) -> EpisodeT:
        """Give an episode that someone else started, and in which `steps` actions have been taken."""
        return self._new_episode(_wire.attached(episode_id, steps))

    @abstractmethod
    def _connect(self, address: str, credentials: grpc.ChannelCredentials | None) -> grpc.Channel | grpc.aio.Channel:
        """Open the channel, and keep it for closing."""

    @abstractmethod
    def _new_episode(self, start: ResetResponse) -> EpisodeT:
        """Make this client's kind of episode."""

    @abstractmethod
    def _sleep(self, seconds: float) -> object:
        """Sleep, or give an awaitable that does."""

    @abstractmethod
    def _begin_batch(self, batch: BatchRequest) -> Callable[[], object]:
        """Give a function that waits for a batch's reply. The batch may be sent now, or when that is called."""
