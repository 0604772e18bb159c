"""What the adapters have in common."""

import json
from contextlib import ExitStack
from typing import Any

from postmortem import Client, StepResult, local_server

# Named here, since an adapter must know its tools and spaces before it asks a server anything.
BREACH_TASKS = ("breach_easy", "breach_medium", "breach_hard")


def is_breach(task: str) -> bool:
    """Whether a task, given as NAME or NAME@VERSION, has sites, the shell and remedies."""
    return task.partition("@")[0] in BREACH_TASKS


def connect(address: str | None, resources: ExitStack) -> Client:
    """Connect to a server, or to one that is started for the purpose. Closing the stack ends both."""
    return resources.enter_context(Client(address or resources.enter_context(local_server()).address))


def tool_call(name: str, arguments: dict[str, Any]) -> str:
    """Spell a call as raw JSON, so that the server charges for bad arguments and explains them."""
    return json.dumps({"tool_name": name, "arguments": arguments})


def for_model(result: StepResult) -> str:
    """What a model is told. It has no reward or log line, which hint at the answers under dense feedback."""
    status = "the episode is over" if result.done else f"{result.observation.remaining_budget} actions left"
    return f"{result.observation.current_view}\n({status})"
