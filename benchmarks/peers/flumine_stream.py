"""flumine replays Betfair streams, and reads the first runner's best back price at every update.

Arguments: the files. Prints the seconds, and the last such price before the off.
"""

import json
import logging
import sys

from clock import best_time
from flumine import BaseStrategy, FlumineSimulation, clients
from flumine.streams.betfairhistoricalstream import BetfairHistoricalStream

logging.disable(logging.CRITICAL)


class Watcher(BaseStrategy):
    close = None

    def check_market_book(self, market, market_book):
        return market_book.status == "OPEN"

    def process_market_book(self, market, market_book):
        backs = market_book.runners[0].ex.available_to_back
        if backs:
            self.close = backs[0]["price"]


def replay(**listening):
    framework = FlumineSimulation(client=clients.SimulatedClient())
    watcher = Watcher(
        streams=[BetfairHistoricalStream(file, listener_kwargs=listening) for file in sys.argv[1:]]
    )
    framework.add_strategy(watcher)
    framework.run()
    return watcher.close


# Like us, it can pass over the updates that are in play. By default it does not.
seconds, close = best_time(lambda: replay(inplay=False))
print(json.dumps({"seconds": seconds, "close": close, "by_default": best_time(replay, 1)[0]}))
