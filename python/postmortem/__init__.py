"""Play forensic investigations on a postmortem server."""

import pkgutil

# In an editable install the generated postmortem.v1 lies in another folder.
__path__ = pkgutil.extend_path(__path__, __name__)

from postmortem._actions import Action, inspect, pivot, read, remedy, search, shell, submit_case, tag
from postmortem._aio import AsyncClient, AsyncEpisode
from postmortem._errors import BatchError, PostmortemError
from postmortem._local import LocalServer, local_server
from postmortem._solution import Solution
from postmortem._sync import Client, Episode
from postmortem._wire import World
from postmortem.v1.action_pb2 import ForensicAction, ForensicPivot, Remedy
from postmortem.v1.environment_pb2 import Task
from postmortem.v1.observation_pb2 import ForensicObs, StepResult
from postmortem.v1.truth_pb2 import GraderReport, TruthDAG

__all__ = [
    "Action",
    "AsyncClient",
    "AsyncEpisode",
    "BatchError",
    "Client",
    "Episode",
    "ForensicAction",
    "ForensicObs",
    "ForensicPivot",
    "GraderReport",
    "LocalServer",
    "PostmortemError",
    "Remedy",
    "Solution",
    "StepResult",
    "Task",
    "TruthDAG",
    "World",
    "inspect",
    "local_server",
    "pivot",
    "read",
    "remedy",
    "search",
    "shell",
    "submit_case",
    "tag",
]
