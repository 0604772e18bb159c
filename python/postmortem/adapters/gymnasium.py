"""Gymnasium environments. Importing this registers "postmortem/Forensics-v0" for `make` and `make_vec`.

An observation is the view's text. An action is JSON text, a dict or a typed action.
"""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from typing import Any, NoReturn

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from postmortem import Action, BatchError, Episode, PostmortemError, StepResult, World, _wire
from postmortem._errors import item_error
from postmortem._wire import Feedback, Rules, Settings, Split
from postmortem.adapters._shared import connect, is_breach
from postmortem.v1.environment_pb2 import BatchRequest

_CHUNK = 256
_MAX_VIEW_CHARS = 1000
_MAX_SHELL_VIEW_CHARS = 8000
_MAX_ACTION_CHARS = 1 << 20


class AnyText(gymnasium.spaces.Text):
    """Text in any characters. Samples are short and alphanumeric."""

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and self.min_length <= len(x) <= self.max_length

    def character_index(self, char: str) -> NoReturn:
        raise TypeError("this text cannot be flattened: use make_vec's default mode, or shared_memory=False")

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        return super().sample((16, None) if mask is None and probability is None else mask, probability)


def _draw_seeds(random: np.random.Generator, count: int) -> list[int]:
    seeds: list[int] = random.integers(1 << 63, size=count).tolist()
    return seeds


def _view_chars(task: str, shell: bool) -> int:
    return _MAX_SHELL_VIEW_CHARS if shell or is_breach(task) else _MAX_VIEW_CHARS


def _with_options(world: World, options: dict[str, Any]) -> World:
    chosen = replace(world, **options)
    if _view_chars(chosen.task, chosen.shell) > _view_chars(world.task, world.shell):
        raise ValueError("the shell's views need a larger observation space; make the environment with shell=True")
    return chosen


_Row = tuple[str, float, bool, int, str]


def _row(result: StepResult) -> _Row:
    seen = result.observation
    return seen.current_view, result.reward, result.done, seen.remaining_budget, result.error


class ForensicsEnv(gymnasium.Env[str, Action]):
    """One episode at a time, on the server at `address` or on one of its own.

    `reset(seed=n)` plays world n, and later resets draw their worlds from that seed. `options` may set any field
    of `World` for one episode.
    """

    def __init__(
        self,
        task: str = "noisy_entry",
        *,
        split: Split = "train",
        rules: Rules | None = None,
        feedback: Feedback | None = None,
        techniques: Sequence[str] = (),
        exclude_techniques: Sequence[str] = (),
        shell: bool = False,
        settings: Settings | None = None,
        address: str | None = None,
        render_mode: None = None,
    ) -> None:
        self.observation_space = AnyText(_view_chars(task, shell))
        self.action_space = AnyText(_MAX_ACTION_CHARS, min_length=0)
        self._world = World(task, 0, split, rules, feedback, techniques, exclude_techniques, shell, settings)
        self._resources = ExitStack()
        self._client = connect(address, self._resources)
        self._episode: Episode | None = None
        self._seed = 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[str, dict[str, Any]]:
        super().reset(seed=seed)
        chosen = {"seed": _draw_seeds(self.np_random, 1)[0] if seed is None else seed} | (options or {})
        world = _with_options(self._world, chosen)
        self._close_episode()
        self._seed = world.seed
        self._episode = self._client.reset(**asdict(world))
        return self._episode.observation.current_view, self._info(self._episode.last)

    def step(self, action: Action) -> tuple[str, float, bool, bool, dict[str, Any]]:
        if self._episode is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        result = self._episode.step(action)
        view = result.observation.current_view
        return view, result.reward, result.done and not result.truncated, result.truncated, self._info(result)

    def _info(self, result: StepResult) -> dict[str, Any]:
        info = {"remaining_budget": result.observation.remaining_budget, "error": result.error, "seed": self._seed}
        if result.done:
            info["score"] = result.report.score
        if result.report.HasField("evicted"):
            info["evicted"] = result.report.evicted
        return info

    def _close_episode(self) -> None:
        if self._episode is not None:
            with suppress(PostmortemError):  # it expires anyway
                self._episode.close()
            self._episode = None

    def close(self) -> None:
        self._close_episode()
        self._resources.close()


class ForensicsVectorEnv(VectorEnv[tuple[str, ...], Sequence[Action], NDArray[Any]]):
    """Many episodes, stepped by batch calls. One that has ended is reset by the next step, which ignores its action.

    `reset(seed=n)` plays worlds n, n + 1 and so on; a list gives each its own, so several can share one
    until their episodes end. Its `options` hold until the next `reset`.
    """

    def __init__(
        self,
        num_envs: int,
        task: str = "noisy_entry",
        *,
        split: Split = "train",
        rules: Rules | None = None,
        feedback: Feedback | None = None,
        techniques: Sequence[str] = (),
        exclude_techniques: Sequence[str] = (),
        shell: bool = False,
        settings: Settings | None = None,
        address: str | None = None,
        render_mode: None = None,
    ) -> None:
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.num_envs = num_envs
        self.single_observation_space = AnyText(_view_chars(task, shell))
        self.single_action_space = AnyText(_MAX_ACTION_CHARS, min_length=0)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._defaults = self._world = World(
            task, 0, split, rules, feedback, techniques, exclude_techniques, shell, settings
        )
        self._resources = ExitStack()
        self._client = connect(address, self._resources)
        self._seeds: list[int] = []
        self._episodes: list[Episode] = []

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[tuple[str, ...], dict[str, Any]]:
        chosen = dict(options or {})
        if "reset_mask" in chosen:
            raise ValueError("reset_mask is not supported: episodes that end are reset by the next step")
        seed = chosen.pop("seed", seed)
        if isinstance(seed, int | np.integer):
            seed = range(seed, int(seed) + self.num_envs)
        if seed is not None and len(seed) != self.num_envs:
            raise ValueError(f"got {len(seed)} seeds for {self.num_envs} environments")
        given = [None] * self.num_envs if seed is None else seed
        super().reset(seed=None if given[0] is None else int(given[0]))
        drawn = _draw_seeds(self.np_random, self.num_envs)
        self._seeds = [fallback if n is None else int(n) for n, fallback in zip(given, drawn, strict=True)]
        self._world = _with_options(self._defaults, chosen)
        self._close_episodes()
        self._episodes = self._client.reset_many(replace(self._world, seed=n) for n in self._seeds)
        observations, _, _, _, infos = self._report([_row(episode.last) for episode in self._episodes])
        return observations, infos

    def step(
        self, actions: Sequence[Action]
    ) -> tuple[tuple[str, ...], NDArray[Any], NDArray[Any], NDArray[Any], dict[str, Any]]:
        if not self._episodes:
            raise gymnasium.error.ResetNeeded("call reset before step")
        if len(actions) != self.num_envs:
            raise ValueError(f"got {len(actions)} actions for {self.num_envs} environments")
        # The server works on several chunks at once, while others are being built or read.
        chunks = range(0, self.num_envs, _CHUNK)
        calls = [self._client._start_batch(self._operations(start, actions)) for start in chunks]
        rows: list[_Row] = []
        errors: dict[int, PostmortemError] = {}
        for start, finish in zip(chunks, calls, strict=True):
            # The outcomes of the closes come last, and are of no interest.
            for episode, outcome in zip(self._episodes[start : start + _CHUNK], finish(), strict=False):
                if outcome.HasField("step"):
                    _wire.settle(episode, outcome.step.result)
                elif outcome.HasField("reset_episode"):
                    episode = self._episodes[len(rows)] = Episode(self._client, outcome.reset_episode)
                else:
                    errors[len(rows)] = item_error(outcome.error.code, outcome.error.message)
                rows.append(_row(episode.last))
        if errors:
            raise BatchError([None if i in errors else e.last for i, e in enumerate(self._episodes)], errors)
        return self._report(rows)

    def _operations(self, start: int, actions: Sequence[Action]) -> BatchRequest:
        """One step or reset per episode of a chunk, and then a close for each that is replaced."""
        batch = BatchRequest()
        add = batch.operations.add
        ended = []
        for i, episode in enumerate(self._episodes[start : start + _CHUNK], start):
            if episode.last.done:
                ended.append((i, _wire.fill_reset(add().reset_episode, self._world)))
            else:
                _wire.fill_step(add().step, episode, actions[i])
        for (i, reset), seed in zip(ended, _draw_seeds(self.np_random, len(ended)), strict=True):
            reset.seed = self._seeds[i] = seed
            add().close.episode_id = self._episodes[i].id
        return batch

    def _report(
        self, rows: list[_Row]
    ) -> tuple[tuple[str, ...], NDArray[Any], NDArray[Any], NDArray[Any], dict[str, Any]]:
        views, rewards, ended, budgets, errors = zip(*rows, strict=True)
        done, truncated, scores = np.array(ended), np.zeros(self.num_envs, dtype=bool), np.zeros(self.num_envs)
        for i in np.flatnonzero(done):
            truncated[i], scores[i] = self._episodes[i].last.truncated, self._episodes[i].last.report.score
        everywhere = np.ones(self.num_envs, dtype=bool)
        infos = {
            "remaining_budget": np.array(budgets),
            "_remaining_budget": everywhere,
            "error": np.array(errors, dtype=object),
            "_error": everywhere.copy(),
            "seed": np.array(self._seeds),
            "_seed": everywhere.copy(),
            "score": scores,
            "_score": done,
        }
        if is_breach(self._world.task):
            reports = [episode.last.report for episode in self._episodes]
            infos["evicted"] = np.array([report.evicted for report in reports])
            infos["_evicted"] = np.array([report.HasField("evicted") for report in reports])
        return views, np.array(rewards), done & ~truncated, truncated, infos

    def _close_episodes(self) -> None:
        with suppress(PostmortemError):  # they expire anyway
            self._client.close_many(self._episodes)
        self._episodes = []

    def close_extras(self, **_: Any) -> None:
        self._close_episodes()
        self._resources.close()


gymnasium.register(
    "postmortem/Forensics-v0", f"{__name__}:ForensicsEnv", vector_entry_point=f"{__name__}:ForensicsVectorEnv"
)
