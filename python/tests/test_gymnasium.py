import warnings
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers.vector import RecordEpisodeStatistics

import postmortem as pm
from postmortem.adapters.gymnasium import ForensicsEnv, ForensicsVectorEnv


def test_the_env_checker_passes_without_a_warning(server):
    with gymnasium.make("postmortem/Forensics-v0", address=server.address) as env, warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env.unwrapped)


def test_a_seed_names_its_world_and_the_two_endings_differ(server, client, investigator):
    with ForensicsEnv(address=server.address) as env:
        view, _ = env.reset(seed=7)
        assert (
            env.step(pm.read("/etc/passwd"))[0]
            == client.reset(seed=7).step(pm.read("/etc/passwd")).observation.current_view
        )
        for _ in range(3):
            view, _, terminated, truncated, info = env.step(investigator.action(view))
            assert view in env.observation_space
        assert (terminated, truncated, info["score"]) == (True, False, 1.0)

        assert env.reset(options={"task": "timestomp_proxy"})[0].startswith("CASE timestomp_proxy")
        *_, (_, _, terminated, truncated, info) = (env.step("garbage") for _ in range(50))
        assert (terminated, truncated, info["score"]) == (False, True, 0.0)


def test_the_vector_env_agrees_with_single_envs_until_it_resets_itself(server, investigator):
    single = gymnasium.make_vec("postmortem/Forensics-v0", 3, vectorization_mode="sync", address=server.address)
    with closing(single), closing(ForensicsVectorEnv(3, address=server.address)) as batched:
        views = batched.reset(seed=10)[0]
        assert views == single.reset(seed=10)[0]
        for _ in range(3):
            actions = (investigator.action(views[0]), "garbage", investigator.action(views[2]))
            (views, *ours, our_infos), (their_views, *theirs, their_infos) = batched.step(actions), single.step(actions)
            assert views == their_views
            assert views in batched.observation_space
            assert [array.tolist() for array in ours] == [array.tolist() for array in theirs]
        assert {key: value.tolist() for key, value in our_infos.items()} == {
            key: value.tolist() for key, value in their_infos.items()
        }

        views, rewards, terminated, _, infos = batched.step(["ignored"] * 3)
        assert [view[:4] for view in views] == ["CASE", "ERRO", "CASE"]
        assert (rewards.tolist(), infos["remaining_budget"].tolist()) == ([0, -0.05, 0], [50, 46, 50])
        assert not terminated.any()


def test_a_long_run_is_reproducible_and_holds_no_more_episodes_than_it_has_envs(investigator):
    def run(address):
        with closing(RecordEpisodeStatistics(ForensicsVectorEnv(600, feedback="terminal", address=address))) as envs:
            views, history = envs.reset(seed=1)[0], []
            for _ in range(11):
                views, _, _, _, infos = envs.step([investigator.action(view) for view in views])
                history.append(views)
            assert infos["episode"]["r"].tolist() == [1.0] * 600
            return history

    with pm.local_server(flags=["--max-episodes=600"]) as server:
        first = run(server.address)
        assert first == run(server.address)
        assert len({*first[1], *first[5], *first[9]}) == 1800, "every episode had a world of its own"


def test_a_resets_options_hold_for_the_episodes_that_follow_it(server, client):
    with closing(ForensicsVectorEnv(1, address=server.address)) as envs:
        envs.reset(seed=np.int64(1), options={"split": "test"})
        for action in [pm.submit_case(), "ignored", pm.read("/var/log/syslog")]:
            views, *_, infos = envs.step([action])
        twin = client.reset(seed=int(infos["seed"][0]), split="test")
        assert views[0] == twin.step(pm.read("/var/log/syslog")).observation.current_view


def test_misuse_is_named(server):
    with closing(ForensicsVectorEnv(2, address=server.address)) as envs:
        with pytest.raises(gymnasium.error.ResetNeeded):
            envs.step(["", ""])
        with pytest.raises(pm.PostmortemError, match="valid tasks"):
            envs.reset(options={"task": "nope"})
        envs.reset(seed=[5, None])
        with pytest.raises(ValueError, match="1 actions for 2"):
            envs.step([""])


def test_a_failed_item_is_raised_by_its_position(server):
    with closing(ForensicsVectorEnv(300, address=server.address)) as envs:
        envs.reset(seed=0)
        with pytest.raises(pm.BatchError) as raised:
            envs.step([pm.search("ssh")] * 299 + [pm.search("x" * (2 << 20))])
        assert list(raised.value.errors) == [299]
