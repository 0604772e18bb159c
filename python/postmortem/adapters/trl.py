"""Environments for the `environment_factory` of TRL's GRPOTrainer.

TRL offers every public method as a tool, and describes it to the model by its docstring.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from postmortem import Client, Episode, PostmortemError
from postmortem._wire import Rules, Settings, Split
from postmortem.adapters._shared import for_model, is_breach, tool_call


class ForensicsEnvironment:
    """One rollout at a time, rewarded with the grader's score.

    The dataset's `seed` column picks the world, so the rollouts of a group share one. The columns `task`,
    `split`, `techniques` and `exclude_techniques` are optional. With `shell=True` the model has the tool `shell` too.
    The breach tasks need `BreachEnvironment`.
    """

    def __init__(self, client: Client, *, rules: Rules | None = "strict", shell: bool = False) -> None:
        self._client = client
        self._rules = rules
        self._has_shell = shell
        if shell and not isinstance(self, _ShellEnvironment):
            self.__class__ = _with_shell(type(self))
        self._episode: Episode | None = None
        self._failure: PostmortemError | None = None

    def reset(
        self,
        *,
        seed: int,
        task: str = "noisy_entry",
        split: Split = "train",
        techniques: Sequence[str] | None = None,
        exclude_techniques: Sequence[str] | None = None,
        **_: Any,
    ) -> str:
        if is_breach(task):
            raise ValueError(f"{task} needs a submit_case that takes remedies; use BreachEnvironment")
        return self._start(task, seed, split=split, techniques=techniques, exclude_techniques=exclude_techniques)

    def _start(self, task: str, seed: int, **world: Any) -> str:
        if self._episode is not None:
            with suppress(PostmortemError):  # it expires anyway
                self._episode.close()
        self._failure = None
        self._episode = self._client.reset(
            task, seed, rules=self._rules, feedback="terminal", shell=self._has_shell, **world
        )
        return "\n\n" + for_model(self._episode.last)

    def get_reward(self) -> float:
        """The score, or 0 for a rollout that submitted no case."""
        if self._failure is not None:
            raise self._failure  # TRL shows a tool's exception to the model and goes on, but an outage is no score
        return (self._episode and self._episode.score) or 0.0

    def _call(self, name: str, **arguments: Any) -> str:
        if self._episode is None:
            raise RuntimeError("there is no episode yet; call reset first")
        try:
            return for_model(self._episode.step(tool_call(name, arguments)))
        except PostmortemError as error:
            self._failure = error
            raise

    def search(self, query: str, path: str = "", offset: int = 0) -> str:
        """Find the files that hold some text. Given one file, list the byte offsets of its matching lines.

        Args:
            query: Literal text, in any letter case.
            path: A folder or file to search in.
            offset: The number of results to skip.
        """
        return self._call("search", query=query, path=path, offset=offset)

    def inspect(self, path: str) -> str:
        """Show a file's size, owner, permissions, mtime, atime and ctime.

        Args:
            path: An absolute path.
        """
        return self._call("inspect", path=path)

    def read(self, path: str, offset: int = 0) -> str:
        """Show about 800 characters of a file, or of a folder's listing.

        Args:
            path: An absolute path.
            offset: The byte to start at.
        """
        return self._call("read", path=path, offset=offset)

    def tag(self, label: str, value: str) -> str:
        """Note a piece of evidence. Tags are not graded.

        Args:
            label: The note's name.
            value: The evidence.
        """
        return self._call("tag", label=label, value=value)

    def submit_case(self, pivots: list[dict[str, str]], verdict: str = "compromised") -> str:
        """Submit the case, which ends the investigation and is graded.

        Args:
            pivots: One claim for each thing to report, with the keys artifact, ioc, type and reason.
            verdict: Either compromised or clean.
        """
        return self._call("submit_case", pivots=pivots, verdict=verdict)


class _ShellEnvironment(ForensicsEnvironment):
    def shell(self, command: str) -> str:
        """Run a command line on the host, in bash's syntax. The shell only reads.

        It has grep, awk, sed, find, xargs, sort, jq, stat, last, zcat and more, which `help` lists. The working
        directory is kept from call to call, and variables are not. Output is cut at 8,000 characters. A file counts
        as opened once a command has read or shown its lines or its metadata.

        Args:
            command: The command line. It may hold pipes, loops and several commands.
        """
        return self._call("shell", command=command)


_shell_classes: dict[type, type[ForensicsEnvironment]] = {}


def _with_shell(kind: type[ForensicsEnvironment]) -> type[ForensicsEnvironment]:
    """TRL looks for tools on an environment's class, and names its reward after the class."""
    if kind not in _shell_classes:
        bases = (_ShellEnvironment,) if kind is ForensicsEnvironment else (kind, _ShellEnvironment)
        _shell_classes[kind] = type(kind.__name__, bases, {})
    return _shell_classes[kind]


class BreachEnvironment(_ShellEnvironment):
    """The same for the breach tasks: it has the shell and the balanced rules, and a case holds remedies.

    The dataset may also have the column `settings`, and may mix in other tasks, which ignore the remedies.
    """

    def __init__(self, client: Client) -> None:
        super().__init__(client, rules="balanced", shell=True)

    def reset(
        self,
        *,
        seed: int,
        task: str | None = None,
        split: Split | None = None,
        techniques: Sequence[str] | None = None,
        exclude_techniques: Sequence[str] | None = None,
        settings: Settings | None = None,
        **_: Any,
    ) -> str:
        # A dataset of mixed rows has None where a row gave no value.
        return self._start(
            task or "breach_easy",
            seed,
            split=split or "train",
            techniques=techniques,
            exclude_techniques=exclude_techniques,
            settings=settings,
        )

    def read(self, path: str, offset: int = 0) -> str:
        """Show nearly 8,000 characters of a file, or of a folder's listing.

        Args:
            path: A path from the site's root, such as /hosts/NAME/etc/passwd.
            offset: The byte to start at.
        """
        return super().read(path, offset)

    def submit_case(
        self, pivots: list[dict[str, str]], verdict: str = "compromised", remedies: list[dict[str, str]] | None = None
    ) -> str:
        """Submit the case, which ends the investigation and is graded.

        Args:
            pivots: One claim for each thing to report, with the keys artifact, ioc, type and reason.
            verdict: Either compromised or clean.
            remedies: The plan that keeps the intruder out. Each step has the keys do (remove, restore, lock, rotate
                or patch), host and target. Give none for a clean site.
        """
        return self._call("submit_case", pivots=pivots, verdict=verdict, remedies=remedies)
