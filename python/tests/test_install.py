"""Installs the package as a user does: with pip or uv, into new virtual environments outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from zipfile import ZipFile

import pytest

UV = Path(sys.executable).with_name("uv")

CHECK_PACKAGE = """
import pathlib, sys, postmortem as pm
package = pathlib.Path(pm.__file__).parent
assert package.is_relative_to(sys.argv[1]), package
assert (package / "py.typed").exists() and (package / "v1" / "action_pb2.pyi").exists()
with pm.local_server() as server, pm.Client(server.address) as client:
    print(client.reset().step(pm.submit_case()).done)
"""


def attempt(*command, **options):
    # In a session of its own, the build cannot write to the terminal of whoever runs the tests.
    return subprocess.run(command, capture_output=True, text=True, start_new_session=True, **options)


def run(*command, **options):
    ended = attempt(*command, **options)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


class Venv:
    """A new virtual environment with the package's dependencies. It is never activated."""

    def __init__(self, folder, *options):
        self.folder = folder / "venv"
        self.bin = self.folder / "bin"
        self.python = self.bin / "python"
        run(sys.executable, "-m", "venv", "--without-pip", *options, self.folder)
        self.uv_install("grpcio", "protobuf")

    def uv_install(self, *arguments):
        run(UV, "pip", "install", "--python", self.python, *arguments)

    def pip_install(self, *arguments, **environment):
        pip = [sys.executable, "-m", "pip", "--python", self.python]
        run(*pip, "install", "--no-deps", "--no-compile", *arguments, env=os.environ | environment)

    def use(self, *command, **environment):
        """Runs the product with no settings, and with nothing on PATH unless that is given."""
        return attempt(*command, cwd=self.folder, env={"PATH": str(self.folder / "nothing")} | environment)

    def assert_plays(self, site=None, **environment):
        ended = self.use(self.python, "-c", CHECK_PACKAGE, site or self.folder, **environment)
        assert ended.stdout == "True\n", ended.stderr

    def assert_follows_the_readme(self, root):
        scores = self.use("postmortem", "eval", PATH=str(self.bin))
        assert (scores.returncode, "intrusion_hard" in scores.stdout) == (0, True), scores.stderr
        [example] = re.findall(r"(?ms)^```python\n(.*?)^```", (root / "README.md").read_text())
        played = self.use(self.python, "-c", example)
        assert "THE SITE'S RULES" in played.stdout, played.stderr


@pytest.fixture
def venv(tmp_path):
    return Venv(tmp_path)


@pytest.fixture(scope="module")
def checkout(sources):
    """A git repository with the project's files as they are now."""
    run("git", "init", "-q", cwd=sources)
    run("git", "add", ".", cwd=sources)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "test", cwd=sources)
    return sources


@pytest.fixture(scope="module")
def dist(checkout):
    """An sdist, and the wheel that was built from it."""
    run(UV, "build", "--python", sys.executable, cwd=checkout)
    return checkout / "dist"


@pytest.fixture(scope="module")
def wheel(dist):
    [built] = dist.glob("*.whl")
    return built


@pytest.fixture
def without_go(tmp_path):
    """A folder to use as PATH, which has only git."""
    folder = tmp_path / "programs"
    folder.mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    return folder


@pytest.fixture
def stale(tmp_path):
    """A folder with another program of the same name, which starts no server."""
    write_script(tmp_path / "bin" / "postmortem", "echo stale binary >&2")
    return tmp_path / "bin"


def test_the_sdist_has_no_tests(dist):
    [sdist] = dist.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        assert [name for name in archive.getnames() if re.search(r"/(tests|testdata)/|_test\.go$", name)] == []


def test_the_wheel_names_its_platform_and_has_the_licences_of_what_it_links(wheel):
    assert re.search(r"-py3-none-(manylinux.*musllinux|macosx_12_0)", wheel.name)
    with ZipFile(wheel) as packed:
        [notices] = [packed.read(name) for name in packed.namelist() if name.endswith("/THIRD_PARTY_NOTICES.txt")]
    assert b"==== google.golang.org/grpc/LICENSE ====" in notices


def test_a_wheel_is_the_whole_product(wheel, venv, root, stale):
    venv.uv_install(wheel)
    venv.assert_follows_the_readme(root)
    venv.assert_plays(PATH=str(stale))
    version = wheel.name.split("-")[1]
    assert venv.use(venv.bin / "postmortem", "--version").stdout == f"postmortem version {version}\n"

    named = "import sys, postmortem\nwith postmortem.local_server(binary=sys.argv[1]): pass"
    assert "stale binary" in venv.use(venv.python, "-c", named, stale / "postmortem").stderr


def test_a_user_install_finds_its_binary(wheel, tmp_path, stale):
    venv = Venv(tmp_path, "--system-site-packages")  # or Python would ignore the user's packages
    user = tmp_path / "user"
    venv.pip_install("--user", wheel, PYTHONUSERBASE=str(user))
    venv.assert_plays(user, PYTHONUSERBASE=str(user), PATH=str(stale))


def test_a_target_install_finds_its_binary_and_no_other(wheel, venv, tmp_path, stale):
    # From here, the path that pip records for the binary leads to the stale one.
    target = tmp_path / "lib" / "target"
    venv.pip_install("--target", target, wheel)
    venv.assert_plays(target, PYTHONPATH=str(target), PATH=str(stale))

    (target / "bin" / "postmortem").unlink()
    lost = venv.use(venv.python, "-c", CHECK_PACKAGE, target, PYTHONPATH=str(target))
    assert "FileNotFoundError" in lost.stderr


def test_a_git_url_gives_the_client_without_go_and_everything_once_its_advice_is_taken(
    checkout, venv, root, without_go, binary, tmp_path
):
    # pip caches the wheel of a URL that names a commit.
    commit = run("git", "rev-parse", "HEAD", cwd=checkout).strip()
    url = f"git+{checkout.as_uri()}@{commit}"
    cache = tmp_path / "cache"
    venv.pip_install(url, PATH=str(without_go), PIP_CACHE_DIR=str(cache))
    assert list(cache.rglob("postmortem-*-py3-none-any.whl"))
    assert not (venv.bin / "postmortem").exists()
    venv.assert_plays(PATH=str(binary.parent))

    complaint = venv.use(venv.python, "-c", CHECK_PACKAGE, venv.folder).stderr
    [advice] = re.findall(r"install Go .* command with `(.*?)`", complaint)
    venv.pip_install(url, *advice.split(), PIP_CACHE_DIR=str(cache))
    venv.assert_follows_the_readme(root)
    assert f"+{commit[:7]}" in venv.use(venv.bin / "postmortem", "--version").stdout


@pytest.mark.parametrize("go", ["missing", "too old"])
def test_a_build_without_go_says_so(go, checkout, without_go, tmp_path):
    if go == "too old":
        write_script(without_go / "go", "echo 'go.mod requires a newer go' >&2; exit 1")
    build = [UV, "build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, checkout]
    ended = attempt(*build, env=os.environ | {"PATH": str(without_go)})
    assert (ended.returncode, "Go is not on PATH" in ended.stderr) == (0, True), ended.stderr


def test_a_go_that_fails_stops_the_install_unless_no_binary_is_wanted(checkout, venv, without_go, binary, monkeypatch):
    write_script(without_go / "go", "[ $1 = list ] || { echo 'no space left' >&2; exit 1; }")
    monkeypatch.setenv("PATH", str(without_go))
    with pytest.raises(AssertionError, match=r"(?s)no space left.*POSTMORTEM_WHEEL_PLATFORM=none"):
        venv.uv_install(checkout)

    venv.uv_install("--editable", checkout)
    assert not (venv.bin / "postmortem").exists()

    venv.pip_install(checkout, POSTMORTEM_WHEEL_PLATFORM="none")
    venv.assert_plays(PATH=str(binary.parent))
