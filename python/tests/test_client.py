"""Each test runs on the blocking client and on the asyncio one."""

import asyncio
import inspect
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

import postmortem as pm


class Awaited:
    """Drives an asyncio object from a blocking test."""

    def __init__(self, target, loop):
        self.target, self.loop = target, loop

    def __getattr__(self, name):
        value = getattr(self.target, name)
        if not inspect.iscoroutinefunction(value):
            return value
        return lambda *args, **kwargs: self.wrap(self.loop.run_until_complete(value(*map(unwrap, args), **kwargs)))

    def wrap(self, value):
        if isinstance(value, list):
            return [self.wrap(item) for item in value]
        return Awaited(value, self.loop) if isinstance(value, pm.AsyncEpisode) else value


def unwrap(value):
    if isinstance(value, list):
        return [unwrap(item) for item in value]
    return value.target if isinstance(value, Awaited) else value


@pytest.fixture(params=["sync", "asyncio"])
def connect(request):
    loop = asyncio.new_event_loop()
    opened = []

    async def make_async(*args, **kwargs):
        return Awaited(pm.AsyncClient(*args, **kwargs), loop)

    def make(*args, **kwargs):
        sync = request.param == "sync"
        opened.append(pm.Client(*args, **kwargs) if sync else loop.run_until_complete(make_async(*args, **kwargs)))
        return opened[-1]

    yield make
    for client in opened:
        client.close()
    loop.close()


@pytest.fixture
def player(connect, server):
    return connect(server.address)


def test_lists_the_tasks(player):
    budgets = {task.name: task.budget for task in player.tasks()}
    assert budgets.items() >= {"noisy_entry": 50, "stealthy_persistence": 50, "timestomp_proxy": 50}.items()


def test_plays_all_five_actions_to_full_marks(player, solution):
    episode = player.reset("timestomp_proxy", 7, rules="strict", feedback="terminal")
    assert episode.score is None
    assert "/usr/bin/login" in episode.step(pm.search("login incorrect")).observation.current_view
    metadata = episode.step(pm.inspect("/usr/bin/login")).observation.artifact_metadata
    assert metadata.mtime < metadata.ctime
    assert episode.step(pm.read("/etc/passwd", 5)).observation.current_view.startswith("READ /etc/passwd [offset=5,")
    assert episode.step(pm.tag("note", "é")).observation.tagged_evidence == {"note": "é"}
    result = episode.step(pm.submit_case(pm.pivot(**p) for p in solution("timestomp_proxy", 7)))
    assert (result.reward, episode.done, episode.score, episode.observation.remaining_budget) == (1.0, True, 1.0, 45)


def test_typed_dict_and_text_actions_are_the_same(player):
    forms = [
        pm.read("/etc/passwd"),
        {"action": "Read", "path": "/etc/passwd"},
        '{"action":"Read","path":"/etc/passwd"}',
    ]
    first, *others = [player.reset().step(form) for form in forms]
    assert "root:x:0:0" in first.observation.current_view
    assert others == [first, first]


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ("I think I should read the log", "not valid JSON"),
        ("", "not valid JSON"),
        (None, "not valid JSON"),
        ('{"action":"Search","query":"\ud800"}', "lone surrogate"),
        ({"action": "Search", "query": "\ud800"}, "lone surrogate"),
        ({"action": "Dance"}, "unknown action"),
        (pm.ForensicAction(), "the action is empty"),
    ],
    ids=lambda value: ascii(value),
)
def test_a_bad_action_is_a_charged_step(player, action, cause):
    result = player.reset().step(action)
    assert cause in result.error
    assert (result.reward, result.observation.remaining_budget) == (-0.05, 49)


def test_an_empty_or_runaway_reply_is_a_charged_step_in_a_batch(player):
    runaway = "é" * (1 << 20)
    replies = [None, runaway, "x" + runaway, {"action": "Search", "query": runaway}]
    results = player.step_many(player.reset_many([pm.World()] * len(replies)), replies)
    assert [(result.step_count, result.error[:9]) for result in results] == [(1, "malformed")] * len(replies)


def test_failures_carry_a_code_and_a_cause(player):
    with pytest.raises(pm.PostmortemError, match="valid tasks: noisy_entry") as unknown:
        player.reset("nope")
    assert unknown.value.code == grpc.StatusCode.INVALID_ARGUMENT
    episode = player.reset()
    episode.close()
    with pytest.raises(pm.PostmortemError, match="NOT_FOUND"):
        episode.step(pm.search("x"))
    with pytest.raises(pm.PostmortemError, match="PERMISSION_DENIED"):
        player.answer_key(pm.World())
    with pytest.raises(ValueError, match="CLASSIC, STRICT"):
        player.reset(rules="lenient")
    with pytest.raises(ValueError, match="seed -1"):
        player.reset(seed=-1)


def test_an_episode_goes_on_after_a_lost_reply_or_a_strangers_step(player, client, monkeypatch):
    episode = player.reset(request_id=(request_id := os.urandom(8).hex()))
    stub = unwrap(player).environment

    def step_unanswered(action):
        def lose_reply(request, **_):
            client.environment.Step(request)
            raise TimeoutError

        with monkeypatch.context() as patch:
            patch.setattr(stub, "Step", lose_reply)
            with pytest.raises(TimeoutError):
                episode.step(action)

    step_unanswered(pm.search("a"))
    assert episode.step(pm.search("a")).step_count == 1
    step_unanswered(pm.search("b"))
    assert episode.step(pm.search("c")).step_count == 3

    twin = client.reset(request_id=request_id)
    with pytest.raises(pm.PostmortemError, match="ABORTED"):
        twin.step(pm.search("d"))
    assert twin.step(pm.search("d")).step_count == 4


def test_batches_larger_than_one_call_keep_their_order(player):
    episodes = player.reset_many([pm.World(seed=seed % 7) for seed in range(5000)])
    results = player.step_many(episodes, [pm.tag("n", f"{i} " + "x" * 4000) for i in range(5000)])
    assert [int(r.observation.tagged_evidence["n"].split()[0]) for r in results] == list(range(5000))
    player.close_many(episodes)
    with pytest.raises(pm.BatchError, match="5000 of 5000"):
        player.step_many(episodes, [pm.search("x")] * 5000)


def test_a_failed_item_spares_the_rest_of_its_batch(player):
    episodes = player.reset_many([pm.World()] * 3)
    with pytest.raises(pm.BatchError) as raised:
        player.step_many(episodes, [pm.search("a"), pm.tag("big", "x" * 50_000_000), pm.search("b")])
    error = pickle.loads(pickle.dumps(raised.value))
    assert {i: e.code for i, e in error.errors.items()} == {1: grpc.StatusCode.RESOURCE_EXHAUSTED}
    assert error.results[1] is None
    assert repr(error) == f"BatchError({str(error)!r})"
    assert str(error).startswith("RESOURCE_EXHAUSTED: 1 of 3 items failed; item 1: ")
    assert [episode.last.step_count for episode in episodes] == [1, 0, 1]


def test_a_value_that_is_no_integer_is_named():
    with pytest.raises(TypeError, match="seed must be an integer, not '7'"):
        pm.World(seed="7")
    with pytest.raises(TypeError, match="hosts must be an integer, not 'many'"):
        pm.World("breach_easy", settings={"hosts": "many"})


def test_a_client_given_the_http_port_is_told_so(server):
    address = server.url.removeprefix("http://")
    with pm.Client(address) as client, pytest.raises(pm.PostmortemError, match="its gRPC one and not its HTTP one"):
        client.reset("noisy_entry")


def test_a_grader_reads_the_world_and_grades_without_an_episode(connect, server, solution):
    grader = connect(server.address, grader_token="secret")
    episode = grader.reset("noisy_entry", 3)
    episode.step(pm.search("ssh"))
    key = grader.answer_key(episode)
    assert [step.action for step in key.history] == [pm.search("ssh")]
    log = next(file for file in grader.files(pm.World(seed=3)) if file.path == "/var/log/auth.log")
    assert key.truth_dag.nodes["A"].expected_ioc in log.content
    address_only = solution(seed=3)[:1]
    assert grader.grade(key, address_only).score == 0.5
    assert grader.grade(key.truth_dag, address_only, remaining_budget=20).score == 0.6


def test_many_asyncio_episodes_stay_apart(server):
    async def play(client, n):
        async with await client.reset(seed=n) as episode:
            await episode.step(pm.tag("mine", str(n)))
            return dict((await episode.step(pm.search("ssh"))).observation.tagged_evidence)

    async def main():
        async with pm.AsyncClient(server.address) as client:
            return await asyncio.gather(*(play(client, n) for n in range(200)))

    assert asyncio.run(main()) == [{"mine": str(n)} for n in range(200)]


@pytest.mark.parametrize(("blocking", "awaited"), [(pm.Client, pm.AsyncClient), (pm.Episode, pm.AsyncEpisode)])
def test_both_clients_have_the_same_methods(blocking, awaited):
    def methods(kind):
        return {
            name: (str(inspect.signature(method)).replace("Async", ""), method.__doc__)
            for name, method in inspect.getmembers(kind, inspect.isfunction)
            if not name.startswith("_")
        }

    assert "close" in methods(blocking)
    assert methods(blocking) == methods(awaited)


def test_a_cancelled_step_is_charged_once_when_repeated(server, monkeypatch):
    async def main():
        async with pm.AsyncClient(server.address) as client:
            episode = await client.reset()
            send, taken = client.environment.Step, asyncio.Event()

            async def hold_reply(request, **options):
                await send(request, **options)
                taken.set()
                await asyncio.Event().wait()

            with monkeypatch.context() as patch:
                patch.setattr(client.environment, "Step", hold_reply)
                step = asyncio.create_task(episode.step(pm.search("a")))
                await taken.wait()
                step.cancel()
                with pytest.raises(asyncio.CancelledError):
                    await step
            return await episode.step(pm.search("a"))

    assert asyncio.run(main()).step_count == 1


def test_threads_share_a_client(client):
    def play(n):
        with client.reset(seed=n) as episode:
            client.step_many([episode], [pm.tag("mine", str(n))])
            return dict(episode.step(pm.search("ssh")).observation.tagged_evidence)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(play, range(100))) == [{"mine": str(n)} for n in range(100)]
