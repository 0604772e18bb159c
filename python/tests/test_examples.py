def test_first_episode(run_example):
    assert run_example("first_episode.py").endswith("score 1.0\nrewards {0.15}\n")


def test_first_breach(run_example):
    assert run_example("first_breach.py").endswith("score 0.5 evicted False\nscore 1.0 evicted True\n")


def test_gymnasium_loop(run_example):
    assert run_example("gymnasium_loop.py") == "640 episodes, mean score 0.20\n"


def test_inspect_eval(run_example, chat_url):
    printed = run_example("inspect_eval.py", "openai-api/local/scripted", LOCAL_BASE_URL=chat_url, LOCAL_API_KEY="none")
    assert printed.endswith("mean score 1.0\n")
