"""Holds the package's public names and their parameters to those of the commit in the file RELEASE.

`buf breaking` does the same for the generated postmortem.v1.
"""

import os
import shutil
import subprocess
from functools import cache

import griffe
import pytest


@pytest.fixture(scope="module")
def released(root, tmp_path_factory):
    commit = (root / "RELEASE").read_text().strip()
    archive = subprocess.run(["git", "archive", commit, "python/postmortem"], cwd=root, capture_output=True)
    if archive.returncode != 0:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"cannot read the release {commit}: {archive.stderr.decode()}")
    folder = tmp_path_factory.mktemp("released")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder / "python"


@cache
def load(folder):
    package = griffe.load("postmortem", search_paths=[folder], try_relative_path=False, allow_inspection=False)
    # griffe passes over a submodule that its parent's __all__ leaves out.
    package["adapters"].public = True
    for member in public_members(package).values():
        if member.is_function:
            for parameter in member.parameters:
                parameter.default = value_of(parameter.default, package)
    return package


def value_of(default, package):
    """Follows a named constant to its value, since griffe would compare only the names."""
    while isinstance(default, griffe.ExprName | griffe.ExprAttribute):
        top, _, path = default.canonical_path.partition(".")
        if top != package.name or not package[path].is_attribute:
            break
        default = package[path].value
    return default


def public_members(parent, prefix=""):
    """Gives everything public below a module or class, by the name that a program reaches it by."""
    found = {}
    for name, member in parent.all_members.items():
        if member.is_public and not is_generated(member):
            found[prefix + name] = member
            if member.is_module or member.is_class:
                found |= public_members(member, f"{prefix}{name}.")
    return found


def is_generated(member):
    return member.is_alias and member.target_path.startswith("postmortem.v1.")


def is_private_base(breakage, package):
    """A private base class may move or go, as long as its members stay."""
    if breakage.kind is not griffe.BreakageKind.CLASS_REMOVED_BASE:
        return False
    [base] = breakage.old_value
    return base.canonical_path.startswith("postmortem._") and base.canonical_name not in package.exports


def calling_style(member):
    return member.labels & {"async", "staticmethod", "classmethod"}


def is_read_only(member):
    return "property" in member.labels and "writable" not in member.labels


def breakages(old_folder, new_folder):
    old, new = load(old_folder), load(new_folder)
    found = [
        f"{breakage.obj.path}: {breakage.kind.value}"
        for breakage in griffe.find_breaking_changes(old, new)
        if not is_private_base(breakage, old)
    ]
    # griffe does not look for the rest.
    found += [f"{name}: no longer in __all__" for name in old.exports if name not in new.exports]
    before, after = public_members(old), public_members(new)
    for name in before.keys() & after.keys():
        if calling_style(before[name]) != calling_style(after[name]):
            found.append(f"{name}: called in another way")
        if is_read_only(after[name]) and not is_read_only(before[name]):
            found.append(f"{name}: now read-only")
    return found


def test_every_released_name_works_as_it_did(released, root):
    assert breakages(released, root / "python") == []


@pytest.fixture
def after_edit(released, tmp_path):
    """Gives the breakages of a copy of the release with one edit."""

    def check(file, old, new):
        shutil.copytree(released, tmp_path, dirs_exist_ok=True)
        [source] = [path for path in (tmp_path / "postmortem").rglob(file) if old in path.read_text()]
        source.write_text(source.read_text().replace(old, new))
        return "\n".join(breakages(released, tmp_path))

    return check


@pytest.mark.parametrize(
    ("file", "old", "new", "complaint"),
    [
        ("_sync.py", "def take(", "def _take(", "Client.take: Public object was removed"),
        ("_*.py", "def done(", "def over(", "Episode.done: Public object was removed"),
        ("_sync.py", "self.runs = ", "self._runs = ", "Client.runs: Public object was removed"),
        ("_sync.py", "def __exit__(", "def _exit(", "Client.__exit__: Public object was removed"),
        ("trl.py", "def get_reward(", "def reward(", "get_reward: Public object was removed"),
        ("__init__.py", '    "tag",\n', "", "tag: no longer in __all__"),
        ("_actions.py", "def tag(label", "def tag(name", "tag: Parameter was removed"),
        ("_actions.py", "label: str, value: str", "value: str, label: str", "tag: Positional parameter was moved"),
        ("_actions.py", "def tag(label", "def tag(*, label", "tag: Parameter kind was changed"),
        ("_actions.py", "value: str)", "value: str, more: int)", "tag: Parameter was added as required"),
        ("_*.py", "    seed: int = 42\n", "    seed: int = 43\n", "World.__init__: Parameter default was changed"),
        ("_*.py", "TIMEOUT = 60.0", "TIMEOUT = 6.0", "Client.__init__: Parameter default was changed"),
        ("_errors.py", "BatchError(PostmortemError)", "BatchError(Exception)", "BatchError: Base class was removed"),
        ("_aio.py", "    def attach(", "    async def attach(", "AsyncClient.attach: called in another way"),
        ("_aio.py", "async def __aenter__(", "def __aenter__(", "AsyncClient.__aenter__: called in another way"),
        ("_*.py", "def observation(", "def last(", "Episode.last: now read-only"),
    ],
)
def test_the_check_finds_a_break(after_edit, file, old, new, complaint):
    assert complaint in after_edit(file, old, new)


def test_the_check_allows_a_new_optional_parameter(after_edit):
    assert after_edit("_actions.py", "value: str)", "value: str, more: int = 0)") == ""
