"""Put a replay's passes together as a result: its summary, its ledgers and what it set aside."""

from datetime import UTC, date, datetime, time
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from backtester.evaluation.evidence import Evidence
from backtester.evaluation.profit import profit_summary
from backtester.evaluation.scores import mean
from backtester.markets.payoffs import Floats, Records
from backtester.plugin import Plugin, as_text
from backtester.replay import ledgers
from backtester.replay.account import REFUSED
from backtester.replay.engine import Betting, Forecasted, Replay
from backtester.replay.offered import Offered
from backtester.replay.quotes import Integers
from backtester.replay.rating_history import rating_history
from backtester.replay.tally import Tally
from backtester.result import Backtest
from backtester.staking.base import Strategy
from odds_data.schema import OUTCOMES
from odds_data.tape import as_slice

LATEST_PRICE_NOTE = (
    "The forecasts do not say when they were made, so they are bet at the latest price before kick-off."
)
EARLY_FORECAST_NOTE = (
    "The forecasts do not say when they were made. If it was after the bets' time, these figures flatter."
)


def backtest(replay: Replay, forecasted: Forecasted, strategy: Strategy) -> Backtest:
    """One betting pass, and all that is reported of it."""
    return Reporter(replay, forecasted).result(strategy, replay.bet(forecasted, strategy))


class Reporter:
    """Reports the betting passes on one forecast pass, and does once what they have in common."""

    def __init__(self, replay: Replay, forecasted: Forecasted, first_decision: int = 0) -> None:
        """Decisions before `first_decision` were passed over, as a walk-forward's first period is."""
        self.replay, self.forecasted, self.first_decision = replay, forecasted, first_decision
        self.scores = {"model": forecasted.model.spec, **forecast_summary(replay, forecasted)}
        self.evidence = Evidence(replay, forecasted)
        self._counts: dict[Offered, dict[str, int]] = {}
        self._closing: tuple[Any, tuple[Floats, Floats]] | None = None

    def figures(self, strategy: Strategy, betting: Betting) -> dict[str, Any]:
        """The summary without its statistics."""
        dataset, offered = self.replay.dataset, betting.offered
        if offered not in self._counts:
            self._counts[offered] = self._count_inputs(Tally(dataset), offered).counts
        summary = {
            "data": dataset.name,
            "simulated": dataset.simulated,
            "model": None,
            "strategy": strategy.spec,
            **self.scores,
            **profit_summary(betting.ledger, self.replay.settings.bankroll, self.closing(betting)[1]),
            "counts": self._counts[offered] | self._count_stakes(Tally(dataset), betting).counts,
        }
        return summary | {"notes": _notes(self.replay, summary)}

    def closing(self, betting: Betting) -> tuple[Floats, Floats]:
        """Each bet's closing price and value. Passes that follow one plan share their array of decisions."""
        if self._closing is None or self._closing[0] is not betting.decisions:
            self._closing = (
                betting.decisions,
                self.replay.prices.closing_values(betting.ledger, betting.decisions),
            )
        return self._closing[1]

    def result(self, strategy: Strategy, betting: Betting) -> Backtest:
        replay, forecasted, evidence = self.replay, self.forecasted, self.evidence
        dataset, settings = replay.dataset, replay.settings
        figures, (closing_price, closing_value) = self.figures(strategy, betting), self.closing(betting)
        opened = int(replay.tape.decision_time.take(self.first_decision, mode="clip"))
        configuration = {
            **{key: figures[key] for key in ("data", "model", "strategy")},
            **settings.as_config(),
            "market": list(betting.offered.board.markets),
            "price": "best"
            if strategy.pricing().best and "price" not in settings.model_fields_set
            else settings.price,
            "model_parameters": _parameters(forecasted.model),
            "strategy_parameters": _parameters(strategy),
        }
        makers = {
            "forecasts": lambda: _forecasts(replay, forecasted),
            "bets": lambda: _bets(replay, betting, closing_price, closing_value),
            "bankroll": lambda: ledgers.bankroll_frame(betting.ledger, settings.bankroll, opened),
            "set_aside": lambda: self._count_stakes(
                self._count_inputs(Tally(dataset), betting.offered), betting
            ).frame(),
            "ratings": lambda: rating_history(replay, forecasted.model),
            "calibration": evidence.calibration,
            "breakdowns": lambda: evidence.breakdowns(betting, closing_value),
            "bookmakers": evidence.bookmakers,
        }
        statistics = cache(lambda: evidence.statistics(figures, strategy, betting, closing_value, opened))
        return Backtest(figures, configuration, dict(dataset.inputs), makers, forecasted.model, statistics)

    def _count_inputs(self, tally: Tally, shown: Offered) -> Tally:
        replay, board = self.replay, shown.board
        marks = (
            np.maximum(board.marks, replay.prices.close.marks)
            if replay.prices.has_later_quotes
            else board.marks
        )
        tally.quotes(marks, replay.prices.quotes.in_play)
        early = int(np.searchsorted(replay.last_decisions, self.first_decision)) if self.first_decision else 0
        passed_over, rows = np.split(replay.by_match(replay.tape.decision_match), [early])
        tally.matches("match of the first period, which only chooses", passed_over)
        offered = np.zeros(replay.dataset.matches.height, dtype=bool)
        offered[replay.tape.decision_match[board.last_offer > board.first_offer]] = True
        tally.matches("match with no price on offer", rows[~offered[rows]])
        chances = replay.by_match(self.forecasted.forecasts.probabilities)[early:, 0]
        tally.matches("match with no forecast", rows[np.isnan(chances)])
        unscored = rows[replay.outcomes[early:] < 0]
        if len(unscored):
            status = replay.dataset.matches["status"].gather(unscored)
            reasons = {"void": "void match", "awarded": "awarded match", "unplayed": "match with no result"}
            for name, reason in (reasons | {"played": "tie, which is not scored"}).items():
                tally.matches(reason, unscored[(status == name).to_numpy()])
        unchecked = replay.dataset.matches["score_unchecked"]
        if unchecked.any():
            tally.matches("score that may include extra time", rows[unchecked.to_numpy()[rows]])
        return tally

    def _count_stakes(self, tally: Tally, betting: Betting) -> Tally:
        tally.cuts(betting.ledger)
        if betting.unpriced:
            decisions, selections = zip(*betting.unpriced, strict=True)
            rows = self.replay.tape.decision_match[list(decisions)]
            tally.matches("stake on a selection with no price", rows, list(selections))
        return tally


def forecast_summary(replay: Replay, forecasted: Forecasted) -> dict[str, Any]:
    """The scores of a forecast pass, and the market's on those of its matches that have prices."""
    scores = forecasted.scores
    scored = ~np.isnan(scores.log_loss)
    shared = scored & ~np.isnan(replay.market_log_loss)
    matches, priced = int(np.count_nonzero(scored)), int(np.count_nonzero(shared))
    everywhere = priced == len(shared)
    until = max(filter(None, (forecasted.model.tuned_until(), replay.settings.tuned_until)), default=None)
    return {
        "matches": matches,
        **{name: mean(values) for name, values in scores._asdict().items()},
        "priced_matches": priced,
        "priced_log_loss": mean(scores.log_loss if everywhere else scores.log_loss[shared]),
        "market_log_loss": mean(replay.market_log_loss if everywhere else replay.market_log_loss[shared]),
        "tuned_until": until and until.isoformat(),
        "matches_in_tuning_period": _scored_by(replay, scored, until) if until else 0,
    }


def _scored_by(replay: Replay, scored: Any, day: date) -> int:
    early = replay.dataset.matches["kickoff"] <= datetime.combine(day, time.max, UTC)
    rows = replay.by_match(replay.tape.decision_match)
    return int(np.count_nonzero(scored & early.to_numpy()[as_slice(rows)]))


def _forecasts(replay: Replay, forecasted: Forecasted) -> pl.DataFrame:
    ours, market = (
        replay.by_match(each) for each in (forecasted.forecasts.probabilities, replay.prices.board().outcomes)
    )
    columns = {
        **{f"p_{name}": ours[:, place] for place, name in enumerate(OUTCOMES)},
        **forecasted.scores._asdict(),
        **{f"market_{name}": market[:, place] for place, name in enumerate(OUTCOMES)},
        "market_log_loss": replay.market_log_loss,
    }
    rows, times = replay.by_match(replay.tape.decision_match), replay.by_match(replay.tape.decision_time)
    frame = ledgers.forecasts_frame(replay.dataset, rows, times, columns)
    return frame.drop_nulls("p_home") if frame["p_home"].has_nulls() else frame


def _bets(replay: Replay, betting: Betting, closing_price: Floats, closing_value: Floats) -> pl.DataFrame:
    struck = as_slice(np.flatnonzero(betting.ledger.bets["state"] != REFUSED))
    rows = _records(betting.ledger.bets, struck)
    offer, offered = as_slice(rows["offer"].astype(np.int64)), betting.offered
    extra = {
        "probability": offered.chances[betting.rows][offer],
        "edge": offered.edges[betting.rows][offer],
        "closing_price": closing_price[struck],
        "clv": closing_value[struck],
    }
    placed = replay.tape.decision_time[betting.decisions[struck]]
    return ledgers.bets_frame(replay.dataset, rows, _records(betting.ledger.offers, offer), placed, extra)


def _records(records: Records, rows: Integers | slice) -> Records:
    """`take` is several times quicker than indexing, which copies field by field."""
    return records[rows] if isinstance(rows, slice) else records.take(rows)


def _notes(replay: Replay, summary: dict[str, Any]) -> list[str]:
    notes = list(replay.dataset.notes)
    if replay.undated_forecasts and replay.settings.bet_at != "close":
        notes.append(LATEST_PRICE_NOTE if replay.at_latest_price else EARLY_FORECAST_NOTE)
    if summary["matches_in_tuning_period"]:
        notes.append(
            f"The model was tuned on data up to {summary['tuned_until']}, so its figures on "
            f"{summary['matches_in_tuning_period']:,} of these matches may flatter. --from skips them."
        )
    return notes


def _parameters(plugin: Plugin) -> dict[str, Any]:
    plain = (bool, int, float, str, type(None))
    return {
        name: value if isinstance(value, plain) else as_text(value)
        for name, value in plugin.parameters().items()
    }
