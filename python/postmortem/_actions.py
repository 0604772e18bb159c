"""Builds actions."""

import json
import operator
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, Literal, TypeAlias

from postmortem.v1 import action_pb2
from postmortem.v1.action_pb2 import ForensicAction, ForensicPivot, Remedy

Action: TypeAlias = ForensicAction | str | Mapping[str, Any] | None
"""A typed action, a model's raw JSON text, or a dict such as {"action": "Read", "path": "/etc/passwd"}.

None, which is OpenAI's content for an empty reply, counts as empty text.
"""

# A request may have 1 MiB, of which this leaves room for the episode's id.
_MAX_TEXT_BYTES = (1 << 20) - 256

IOCType: TypeAlias = Literal[
    "NETWORK_IP", "EVENT_TIMESTAMP", "PATH_TO_FILE", "COMMAND_STRING", "USER_ACCOUNT", "FILE_HASH", "DOMAIN_NAME"
]
Pivot: TypeAlias = ForensicPivot | Mapping[str, Any]
Verdict: TypeAlias = Literal["compromised", "clean"]
Verb: TypeAlias = Literal["remove", "restore", "lock", "rotate", "patch"]
Remedies: TypeAlias = Iterable[Remedy | Mapping[str, Any]]


def search(query: str, path: str = "", offset: int = 0) -> ForensicAction:
    """Look for text on the whole host, or in one folder or file."""
    return ForensicAction(search=action_pb2.SearchAction(query=query, path=path, offset=offset))


def inspect(path: str) -> ForensicAction:
    """Show a file's metadata."""
    return ForensicAction(inspect=action_pb2.InspectAction(path=path))


def read(path: str, offset: int = 0) -> ForensicAction:
    """Show a window of a file, or of a folder's listing, from a byte offset."""
    return ForensicAction(read=action_pb2.ReadAction(path=path, offset=offset))


def shell(command: str) -> ForensicAction:
    """Run a command line in the built-in, read-only shell. It needs a breach task, or `shell=True`."""
    return ForensicAction(shell=action_pb2.ShellAction(command=command))


def tag(label: str, value: str) -> ForensicAction:
    """Note a piece of evidence."""
    return ForensicAction(tag=action_pb2.TagAction(label=label, value=value))


def pivot(artifact: str, ioc: str, type: IOCType, reason: str = "") -> ForensicPivot:
    """Claim that a file shows a value."""
    return ForensicPivot(artifact=artifact, ioc=ioc, type=enum_value(action_pb2.IOCType, type), reason=reason)


def remedy(do: Verb, target: str, host: str = "") -> Remedy:
    """One step of a plan to evict an intruder. Leave out the host for what belongs to the whole site."""
    return Remedy(verb=enum_value(action_pb2.RemedyVerb, do), host=host, target=target)


def submit_case(
    pivots: Iterable[Pivot] = (), verdict: Verdict = "compromised", remedies: Remedies = ()
) -> ForensicAction:
    """End the episode and have it graded. Only the breach tasks read the remedies."""
    typed = [claim if isinstance(claim, ForensicPivot) else pivot(**claim) for claim in pivots]
    plan = [step if isinstance(step, Remedy) else remedy(**step) for step in remedies]
    case = action_pb2.SubmitCaseAction(pivots=typed, remedies=plan, verdict=enum_value(action_pb2.Verdict, verdict))
    return ForensicAction(submit_case=case)


@cache
def enum_value(enum: Any, name: str | None) -> Any:
    """Turn a short name such as "strict" into its number. None is the unspecified value."""
    if name is None:
        return 0
    unspecified, *full_names = enum.keys()
    prefix = unspecified.removesuffix("UNSPECIFIED")
    if prefix + name.upper() not in full_names:
        valid = ", ".join(full.removeprefix(prefix) for full in full_names)
        raise ValueError(f"unknown {enum.DESCRIPTOR.name} {name!r}; use one of {valid}")
    return enum.Value(prefix + name.upper())


def fill_action(target: ForensicAction, action: Action) -> None:
    if isinstance(action, str):
        target.raw_json = _sendable(action)
    elif isinstance(action, ForensicAction):
        target.CopyFrom(action)
    elif isinstance(action, Mapping):
        target.raw_json = _sendable(json.dumps(dict(action), default=operator.index))  # for numpy's integers
    else:
        raise TypeError(f"an action is a ForensicAction, a dict or JSON text, not {type(action).__name__}")


def _sendable(text: str) -> str:
    """Let any reply reach the server, which charges a step for a bad one and would refuse a request that is too large.

    Protobuf cannot carry a lone surrogate, so that goes as a JSON escape.
    """
    return text.encode(errors="backslashreplace")[:_MAX_TEXT_BYTES].decode(errors="ignore")
