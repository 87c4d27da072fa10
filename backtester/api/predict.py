"""`predict`: the replay's own forecast and betting passes, for matches that are yet to be played."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from os import PathLike
from typing import Any, Unpack

import numpy as np
import polars as pl

import odds_data
from backtester.api.subjects import DEFAULT_STRATEGY, default_model, listed, load_for
from backtester.api.upcoming import as_moment, named_matches, upcoming
from backtester.models.base import as_model
from backtester.replay import ledgers
from backtester.replay.account import REFUSED
from backtester.replay.engine import Betting, Forecasted, Replay
from backtester.replay.summary import Reporter
from backtester.settings import Options, resolve
from backtester.staking.base import as_strategy
from odds_data.aliases import user_aliases
from odds_data.loading import NO_RESULTS
from odds_data.reading import Reading
from odds_data.schema import OUTCOMES
from odds_data.tape import tape_of

_MATCH = ("match_id", "kickoff", "home", "away")


@dataclass(frozen=True, eq=False)
class Prediction:
    summary: dict[str, Any]
    forecasts: pl.DataFrame = field(repr=False)
    """One row a fixture: probabilities and fair prices."""
    offers: pl.DataFrame = field(repr=False)
    """One row a price on offer, with its edge and the stake, which may be 0."""

    @property
    def bets(self) -> pl.DataFrame:
        return self.offers.filter(pl.col("stake") > 0)

    def save(self, folder: str | PathLike[str], file_format: str = "csv") -> None:
        from backtester.reporting.saving import save_files

        names = ("forecasts", "offers", "bets")
        save_files(folder, self.summary, {f"{name}.{file_format}": getattr(self, name) for name in names})


def predict(
    data: Any = None,
    model: Any = None,
    strategy: Any = None,
    *,
    fixtures: Any = None,
    match: str | Sequence[str] | None = None,
    at: datetime | str | None = None,
    neutral: bool | None = None,
    competition: str | None = None,
    **options: Unpack[Options],
) -> Prediction:
    """Replay the history in `data`, then price fixtures and size their stakes as one slate.

    The fixtures are those of `fixtures` (any source that `load` reads), those that `match` names, like
    `"Spain v Italy"`, or else the unplayed matches of `data`. `at` is the moment of the decision; by
    default it is just after the latest result or quote. `neutral` and `competition` apply to every fixture.
    """
    settings, loading, own = resolve(options, data=data, model=model, strategy=strategy)
    if any(len(listed(own[name])) > 1 for name in ("model", "strategy")):
        raise odds_data.InputError("predict takes one model and one strategy.")
    if listed(fixtures) and match:
        raise odds_data.InputError("Give either --fixtures or --match, not both.")
    rule, moment = as_strategy((listed(own["strategy"]) or [DEFAULT_STRATEGY])[0]), as_moment(at)
    history = load_for(own["data"], settings, loading)
    chosen = as_model((listed(own["model"]) or [default_model(history)])[0])
    given = None
    if match:
        given = named_matches(history, listed(match), moment, user_aliases(Reading.of(loading).aliases, {}))
    elif listed(fixtures):
        given = odds_data.load(*listed(fixtures), **{"sport": history.sport.name, **loading})
    dataset, moment, notes = upcoming(history, given, settings, moment, neutral, competition)
    replay = Replay(dataset, settings)
    rows = np.flatnonzero(replay.dataset.matches["in_scope"].to_numpy())
    replay.tape = tape_of(replay.dataset, rows, np.full(len(rows), pl.Series([moment]).to_physical()[0]))
    forecasted = replay.forecast(chosen)
    betting = replay.bet(forecasted, rule)
    tallied, offers = Reporter(replay, forecasted).figures(rule, betting), _offers(replay, betting)
    # A model that asks for prices is given those of the outcomes only.
    seen = ["1x2", "moneyline"] if forecasted.model.uses_prices else []
    if rule.uses_forecast and offers.filter(~pl.col("market").is_in(seen))["stake"].sum():
        notes.append(
            "The model has not seen these prices, and a market knows much that it does not, so most edges "
            "are smaller than they look. Backtest it first, or for 1x2 and moneyline bets use "
            "--model market-blend."
        )
    expected = {"match with no result", *["match with no price on offer"] * offers.is_empty()}
    read = [note for note in given.notes if note != NO_RESULTS] if given else []
    summary = {
        **{name: tallied[name] for name in ("data", "simulated", "model", "strategy")},
        "as_of": moment,
        "results_learned": len(replay.feed.result_rows),
        "last_result": replay.dataset.matches.filter(status="played")["kickoff"].max(),
        "fixtures": len(rows),
        "bankroll": settings.bankroll,
        "staked": float(offers["stake"].sum()),
        "counts": {why: count for why, count in tallied["counts"].items() if why not in expected},
        "notes": list(dict.fromkeys([*history.notes, *read, *notes])),
    }
    return Prediction(summary, _forecasts(replay, forecasted), offers)


def _forecasts(replay: Replay, forecasted: Forecasted) -> pl.DataFrame:
    ours, market = forecasted.forecasts, replay.prices.board().outcomes
    uncertainty = np.full(len(market), np.nan) if ours.uncertainty is None else ours.uncertainty
    fair = 1 / np.where(ours.probabilities > 0, ours.probabilities, np.nan)
    columns = {
        f"{prefix}_{name}": ledgers.numbers(values[:, place])
        for prefix, values in (("p", ours.probabilities), ("fair", fair), ("market", market))
        for place, name in enumerate(OUTCOMES)
    }
    fixtures = replay.dataset.matches[[*_MATCH, "competition", "neutral"]][replay.tape.decision_match]
    return fixtures.with_columns(**columns, uncertainty=ledgers.numbers(uncertainty))


def _offers(replay: Replay, betting: Betting) -> pl.DataFrame:
    offered, bets = betting.offered, betting.ledger.bets
    offers, struck = offered.board.offers, bets[bets["state"] != REFUSED]
    rows = np.arange(len(offers))[betting.rows][struck["offer"]]
    stakes = np.bincount(rows, struck["stake"], len(offers)).astype(float)
    frame = replay.dataset.matches[list(_MATCH)][pl.Series(offers["match"])].with_columns(
        **ledgers.describe_offers(replay.dataset, offers),
        price=pl.Series(offers["price"]),
        probability=ledgers.numbers(offered.chances),
        edge=ledgers.numbers(offered.edges),
        stake=pl.Series(stakes),
    )
    return frame.sort("kickoff", "home", "away", maintain_order=True)
