import pytest

import backtester
from odds_data.simulated import simulated_world


@pytest.fixture(scope="module")
def run():
    return backtester.run(simulated_world(3, rounds=76), "elo", "kelly", bet_at="19h")
