import os
import shutil
import subprocess
import sys

import pytest

PLAY = """
import pathlib, sys, postmortem as pm
package = pathlib.Path(pm.__file__).parent
assert package.is_relative_to(sys.argv[1]), package
assert (package / "py.typed").exists() and (package / "v1" / "action_pb2.pyi").exists()
with pm.local_server() as server, pm.Client(server.address) as client:
    print(client.reset().step(pm.submit_case()).done)
"""


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def checkout(root, tmp_path_factory):
    """A git repository with the files that packaging reads, as they are now."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in ["python", "gen"]:
        shutil.copytree(root / name, folder / name)
    for name in ["pyproject.toml", "README.md", "LICENSE", ".gitignore"]:
        shutil.copy(root / name, folder)
    run("git", "init", "-q", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "test", cwd=folder)
    return folder


@pytest.mark.parametrize("source", ["checkout", "wheel", "git"])
def test_pip_installs_a_typed_package_that_plays(source, checkout, tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    requirement = f"git+{checkout.as_uri()}" if source == "git" else checkout
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, checkout)
        [requirement] = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    run(*pip, "install", "--no-deps", "--target", site, requirement)
    assert run(sys.executable, "-c", PLAY, site, env=os.environ | {"PYTHONPATH": str(site)}, cwd=tmp_path) == "True\n"
