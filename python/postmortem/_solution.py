"""A worked solution, and the conversation that a trainer can learn it from."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from postmortem.v1 import action_pb2
from postmortem.v1.action_pb2 import ForensicAction, ForensicPivot, Remedy
from postmortem.v1.environment_pb2 import Tool
from postmortem.v1.grader_pb2 import SolutionStep


@dataclass(frozen=True, slots=True)
class Solution:
    """An episode that scores 1.0, using only what it is shown. It uses the shell only on a breach task."""

    first_view: str
    budget: int
    steps: Sequence[SolutionStep]
    """Each has a `thought`, an `action` that `Episode.step` takes, and the `view` that follows."""
    tools: Sequence[Tool]

    def chat(self, system: str = "", *, json_arguments: bool = False) -> dict[str, Any]:
        """One example for supervised fine-tuning, with the keys `messages` and `tools`.

        A call's arguments are a dict, as Hugging Face's chat templates take them. With `json_arguments` they are
        JSON text, as OpenAI's format has them.
        """
        messages: list[dict[str, Any]] = [{"role": "system", "content": system}] if system else []
        messages.append({"role": "user", "content": self._told(self.first_view, steps_taken=0)})
        for number, step in enumerate(self.steps, 1):
            name, arguments = _as_call(step.action)
            function = {"name": name, "arguments": json.dumps(arguments) if json_arguments else arguments}
            call = {"id": f"call_{number}", "type": "function", "function": function}
            messages.append({"role": "assistant", "content": step.thought, "tool_calls": [call]})
            messages.append({"role": "tool", "content": self._told(step.view, number), "tool_call_id": call["id"]})
        messages.pop()  # a model is never shown its grade
        return {"messages": messages, "tools": [_definition(tool) for tool in self.tools]}

    def _told(self, view: str, steps_taken: int) -> str:
        return f"{view}\n({self.budget - steps_taken} actions left)"


def _definition(tool: Tool) -> dict[str, Any]:
    function = {"name": tool.name, "description": tool.description, "parameters": json.loads(tool.schema)}
    return {"type": "function", "function": function}


def _as_call(action: ForensicAction) -> tuple[str, dict[str, Any]]:
    """A tool is named as its field of the action, and its arguments as that message's fields."""
    [(kind, fields)] = action.ListFields()
    if kind.name != "submit_case":
        return kind.name, {field.name: value for field, value in fields.ListFields()}
    arguments: dict[str, Any] = {"pivots": [_pivot_argument(pivot) for pivot in fields.pivots]}
    if fields.verdict:
        arguments["verdict"] = action_pb2.Verdict.Name(fields.verdict).removeprefix("VERDICT_").lower()
    if fields.remedies:
        arguments["remedies"] = [_remedy_argument(remedy) for remedy in fields.remedies]
    return kind.name, arguments


def _pivot_argument(pivot: ForensicPivot) -> dict[str, str]:
    ioc_type = action_pb2.IOCType.Name(pivot.type).removeprefix("IOC_TYPE_")
    return {"artifact": pivot.artifact, "ioc": pivot.ioc, "type": ioc_type, "reason": pivot.reason}


def _remedy_argument(remedy: Remedy) -> dict[str, str]:
    verb = action_pb2.RemedyVerb.Name(remedy.verb).removeprefix("REMEDY_VERB_").lower()
    place = {"host": remedy.host} if remedy.host else {}
    return {"do": verb, **place, "target": remedy.target}
