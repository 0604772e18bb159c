"""What calls fail with. An action that the episode refuses is no failure: see StepResult.error."""

from collections.abc import Sequence
from typing import Any

import grpc

_CODES = {code.value[0]: code for code in grpc.StatusCode}
# How grpc words it, which differs between its versions.
_NO_CONNECTION = (
    "failed to connect",
    "connections to all backends failing",
    "DNS resolution failed",
    "errors resolving",
)
_CHECK_THE_ADDRESS = (
    "cannot reach the server; check that `postmortem serve` is running, that the address is its gRPC one "
    "and not its HTTP one, and that both sides agree on TLS"
)


class PostmortemError(Exception):
    """A call failed. `code` says how, and `retry_after` how many seconds the server asks you to wait."""

    def __init__(self, code: grpc.StatusCode, message: str, retry_after: float | None = None) -> None:
        super().__init__(code, message, retry_after)
        self.retry_after = retry_after
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code.name}: {self.message}"

    def __repr__(self) -> str:
        # The default shows `args`, and a batch's hold every result.
        return f"{type(self).__name__}({str(self)!r})"


class BatchError(PostmortemError):
    """Some items of a batch failed; the others took effect.

    `results` has an entry for every item, None where it failed, and `errors` has those failures by position.
    """

    def __init__(self, results: Sequence[Any], errors: dict[int, PostmortemError]) -> None:
        position, first = next(iter(errors.items()))
        super().__init__(first.code, f"{len(errors)} of {len(results)} items failed; item {position}: {first.message}")
        self.args = (results, errors)  # what pickle rebuilds it from
        self.results = results
        self.errors = errors


def item_error(code: int, message: str, retry_after: float | None = None) -> PostmortemError:
    return PostmortemError(_CODES.get(code, grpc.StatusCode.UNKNOWN), message, retry_after)


def translated(error: grpc.RpcError) -> PostmortemError:
    trailers: Any = error.trailing_metadata() or ()
    waits = [int(value) / 1000 for key, value in trailers if key == "retry-after-ms"]
    message = error.details() or ""
    if error.code() == grpc.StatusCode.UNAVAILABLE and message.startswith(_NO_CONNECTION):
        message = f"{_CHECK_THE_ADDRESS} ({message})"
    return PostmortemError(error.code(), message, max(waits, default=None))
