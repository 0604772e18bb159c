"""Solve noisy_entry by hand, then step a thousand episodes in one call."""

import re

import postmortem as pm

LOG = "/var/log/auth.log"

with pm.local_server() as server, pm.Client(server.address) as client:
    episode = client.reset("noisy_entry", seed=7)
    print(episode.observation.current_view)

    hits = episode.step(pm.search("Accepted password", path=LOG)).observation.current_view
    offset = int(re.findall(r"offset=(\d+)", hits)[0])
    text = episode.step(pm.read(LOG, offset)).observation.current_view
    time, address = re.findall(r"(\S+) .* Accepted password for \S+ from (\S+)", text)[0]
    episode.step(pm.submit_case([pm.pivot(LOG, address, "NETWORK_IP"), pm.pivot(LOG, time, "EVENT_TIMESTAMP")]))
    print("score", episode.score)

    episodes = client.reset_many(pm.World("timestomp_proxy", seed) for seed in range(1000))
    model_output = '{"action": "Inspect", "path": "/usr/bin/login"}'
    results = client.step_many(episodes, [model_output] * len(episodes))
    print("rewards", {result.reward for result in results})
    client.close_many(episodes)
