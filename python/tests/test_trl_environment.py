"""What can be tested of the TRL adapter without torch."""

import pytest

import postmortem as pm
from postmortem.adapters.trl import ForensicsEnvironment


def test_the_reward_is_the_score_and_an_outage_is_not_one(investigator):
    with pm.local_server() as server:
        client = pm.Client(server.address, retry_for=0.2)
        environment = ForensicsEnvironment(client)
        told = environment.reset(seed=3, prompt="another column")
        assert environment.get_reward() == 0.0
        for _ in range(3):
            name, arguments = investigator.call(told)
            told = getattr(environment, name)(**arguments)
        assert environment.get_reward() == 1.0
        environment.reset(seed=4)
    with client, pytest.raises(pm.PostmortemError):
        environment.search("ssh")
    with pytest.raises(pm.PostmortemError, match="UNAVAILABLE"):
        environment.get_reward()
