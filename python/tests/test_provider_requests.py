"""Holds each request that the binary sends to the types of the providers' official SDKs."""

import json
import os
import subprocess
import threading
import types
import typing
from collections.abc import Iterable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import typing_extensions
from anthropic.types import Message, message_create_params
from openai.types.chat import ChatCompletion, completion_create_params
from openai.types.responses import Response, response_create_params


def faults(value, expected, where="request"):
    """Lists how a value departs from a type. Pydantic would check an Iterable only lazily, and pass unknown keys."""
    origin, arguments = typing.get_origin(expected), typing.get_args(expected)
    if origin in (typing.Required, typing.Annotated):
        return faults(value, arguments[0], where)
    if isinstance(expected, typing_extensions.TypeAliasType):
        return faults(value, expected.__value__, where)
    if origin in (typing.Union, types.UnionType):
        return min((faults(value, choice, where) for choice in arguments), key=len)
    if typing_extensions.is_typeddict(expected) and isinstance(value, dict):
        return field_faults(value, typing_extensions.get_type_hints(expected, include_extras=True), where)
    if origin is dict and isinstance(value, dict):
        return [fault for key, item in value.items() for fault in faults(item, arguments[1], f"{where}.{key}")]
    if isinstance(value, list) and isinstance(origin, type) and origin is not dict and issubclass(origin, Iterable):
        return [fault for i, item in enumerate(value) for fault in faults(item, arguments[0], f"{where}[{i}]")]
    if origin is typing.Literal:
        fits = value in arguments
    else:
        fits = expected in (object, type(value)) or (expected is float and type(value) is int)
    return [] if fits else [f"{where} is not {expected}"]


def field_faults(value, fields, where):
    required = {name for name, hint in fields.items() if typing.get_origin(hint) is typing.Required}
    found = [f"{where}.{name} is missing" for name in required - value.keys()]
    for name, item in value.items():
        found += faults(item, fields[name], f"{where}.{name}") if name in fields else [f"{where}.{name} is unknown"]
    return found


def chat_reply(number, text, calls):
    tool_calls = [
        {"id": f"call_{number}{i}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for i, (name, arguments) in enumerate(calls)
    ]
    message = {"role": "assistant", "content": text, "tool_calls": tool_calls, "annotations": []}
    choice = {"index": 0, "finish_reason": "stop", "message": message}
    return ChatCompletion(id="1", object="chat.completion", created=0, model="m", choices=[choice])


def responses_reply(number, text, calls):
    summary = [{"type": "summary_text", "text": "Hm."}] if calls else []
    said = {"type": "output_text", "text": text, "annotations": []}
    message = {"type": "message", "role": "assistant", "status": "completed", "phase": "commentary", "content": [said]}
    output = [
        {"type": "reasoning", "id": f"rs_{number}", "summary": summary, "encrypted_content": "e"},
        {"id": f"msg_{number}", **message},
    ]
    for i, (name, arguments) in enumerate(calls):
        ids = {"id": f"fc_{number}{i}", "call_id": f"call_{number}{i}"}
        output.append({"type": "function_call", "name": name, "arguments": json.dumps(arguments), **ids})
    settings = {"model": "m", "tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
    return Response(id="1", object="response", created_at=0, status="completed", output=output, **settings)


def anthropic_reply(number, text, calls):
    content = [
        {"type": "thinking", "thinking": "", "signature": "s"},
        {"type": "redacted_thinking", "data": "d"},
        {"type": "text", "text": text},
    ]
    for i, (name, arguments) in enumerate(calls):
        content.append({"type": "tool_use", "id": f"toolu_{number}{i}", "name": name, "input": arguments})
    usage = {"input_tokens": 1, "output_tokens": 1}
    return Message(id="1", type="message", role="assistant", model="m", content=content, usage=usage)


# The SDKs' own classes build the replies, so those have the official shape too.
APIS = {
    "chat": (completion_create_params.CompletionCreateParamsNonStreaming, chat_reply),
    "responses": (response_create_params.ResponseCreateParamsNonStreaming, responses_reply),
    "anthropic": (message_create_params.MessageCreateParamsNonStreaming, anthropic_reply),
}
TURNS = [
    ("Looking.", [("search", {"query": "ssh"}), ("read", {"path": "/etc"})]),
    ("No call.", []),
    ("", []),
    ("", [("inspect", {"path": "/etc"})]),
]


def requests_of(api, command):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            number = len(requests)
            requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(APIS[api][1](number, *TURNS[number % len(TURNS)]).model_dump_json().encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        # shutdown() waits for the next poll, by default half a second away.
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        flags = ["--model", "m", "--base-url", f"http://127.0.0.1:{server.server_port}/v1"]
        if api != "anthropic":
            flags += ["--openai-api", api]
        keys = {"OPENAI_API_KEY": "k", "ANTHROPIC_API_KEY": "k"}
        ended = subprocess.run(["postmortem", *command, *flags], env=os.environ | keys, capture_output=True, text=True)
        server.shutdown()
    assert len(requests) > len(TURNS), ended.stderr
    return requests


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    "flags", ["", "--mode json", "--effort none --tool-choice required", "--effort xhigh --max-tokens 99"]
)
def test_the_requests_of_eval_have_the_official_types(api, flags):
    policy = "anthropic" if api == "anthropic" else "openai"
    command = ["eval", "--policy", policy, "--task", "noisy_entry", "--max-steps", "8", *flags.split()]
    if flags and api != "anthropic":  # Anthropic's SDK follows a version of the API that has no temperature.
        command += ["--temperature", "0.5"]
    for request in requests_of(api, command):
        assert faults(request, APIS[api][0]) == []


@pytest.mark.parametrize("api", APIS)
def test_the_requests_of_analyze_have_the_official_types(api, root, tmp_path):
    auth = "api" if api == "anthropic" else "openai"
    command = ["analyze", root / "examples/case", "--out", tmp_path / "out", "--auth", auth, "--effort", "low"]
    for request in requests_of(api, command):
        assert faults(request, APIS[api][0]) == []


@pytest.mark.parametrize(
    "message",
    [
        {"role": "user"},
        {"role": "user", "content": None},
        {"role": "robot", "content": "a"},
        {"role": "user", "content": "a", "extra": 1},
        {"role": "user", "content": [{"type": "text", "text": 7}]},
    ],
)
def test_the_check_finds_a_fault_deep_in_a_request(message):
    def check(message):
        return faults({"model": "m", "max_tokens": 1, "messages": [message]}, APIS["anthropic"][0])

    assert not check({"role": "user", "content": "a"})
    assert check(message)
