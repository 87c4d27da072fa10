"""One plain sentence on what a run's evidence supports."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from backtester.evaluation.intervals import side_of_zero
from backtester.reporting.labels import MOST_BETS

SIGNIFICANT = 0.05
BELIEVABLE_GAIN = 0.01
"""In log loss a match, over the closing odds. The best public models are more than this behind them."""
_ODDS_AGAINST = 100
OPENINGS = {
    "edge": "The evidence supports an edge",
    "prices": "The evidence hints at an edge",
    "hint": "The evidence hints at an edge",
    "mixed": "The evidence is mixed",
    "loss": "The evidence is against an edge",
    "nothing": "There is no evidence of an edge",
}
_CLAIMS = ("edge", "prices", "hint")
_PRICES = {
    1: "the prices taken beat the close",
    0: "the prices taken cannot be told from the close",
    -1: "the prices taken were worse than the fair close",
}
_FORECASTS = {
    1: "the forecasts score worse than the market's",
    0: "the forecasts cannot be told from the market's",
    -1: "the forecasts score better than the market's",
}


def unbelievable(gain: float, matches: int, allowance: float = BELIEVABLE_GAIN) -> bool:
    """Whether a mean gain in log loss over the market is beyond both an allowance and luck.

    Were the market right, luck would give so large a likelihood ratio once in a hundred times at most.
    """
    return (gain - allowance) * matches > math.log(_ODDS_AGAINST)


def finding(summary: Mapping[str, Any]) -> str:
    """What the money shows: `edge`, `prices` (closing-line value alone), `mixed`, `loss` or `nothing`."""
    earned, prices = side_of_zero(summary["yield_interval"]), side_of_zero(summary["clv_interval"])
    if earned * prices < 0:
        return "mixed"
    return "edge" if earned > 0 else "loss" if earned < 0 else "prices" if prices > 0 else "nothing"


def verdict(summary: Mapping[str, Any]) -> str:
    found = finding(summary)
    clauses = [money_clause(summary)]
    if summary["clv_interval"]:
        clauses.append(_prices_clause(summary))
    if summary["log_loss_difference_interval"]:
        clauses.append(_FORECASTS[side_of_zero(summary["log_loss_difference_interval"])])
    return f"{OPENINGS[found]}: {_listing(clauses)}{caveat(summary, found in _CLAIMS)}."


def caveat(summary: Mapping[str, Any], claimed: bool) -> str:
    """What should stop a reader from believing the figures, as the end of a sentence."""
    from backtester.replay.summary import EARLY_FORECAST_NOTE  # That module imports this one.

    gain = summary["priced_matches"] and summary["market_log_loss"] - summary["priced_log_loss"]
    # An early price is easier to beat than the close.
    if unbelievable(gain, summary["priced_matches"], 3 * BELIEVABLE_GAIN):
        return "; but to beat the market by so much usually means a leak, so run `backtester audit`"
    if claimed and EARLY_FORECAST_NOTE in summary.get("notes", ()):
        return "; but only if these undated forecasts were really made before the bets"
    if claimed and summary["matches_in_tuning_period"]:
        return "; but the model was tuned on some of these matches"
    return ""


def money_clause(summary: Mapping[str, Any]) -> str:
    if summary["yield"] is None:
        return "no bet was settled"
    result = "profit" if summary["profit"] >= 0 else "loss"
    if summary["yield_interval"] is None:
        return f"the {result} rests on too few bets or days to judge"
    size = "more than luck explains" if side_of_zero(summary["yield_interval"]) else "within luck"
    return f"the {result} is {size}"


def _prices_clause(summary: Mapping[str, Any]) -> str:
    clause, share = _PRICES[side_of_zero(summary["clv_interval"])], summary["clv_coverage"]
    return clause if share >= MOST_BETS else f"{clause} on the {share:.0%} of bets that have one"


def comparison_verdict(summaries: Sequence[Mapping[str, Any]]) -> str:
    """Of several runs, judge only the best, and allow for the others."""
    tested = [summary for summary in summaries if summary["p_value"] is not None]
    if not tested:
        return f"{OPENINGS['nothing']}: no run rests on enough bets and days to judge."
    best = min(tested, key=lambda summary: summary["p_value"])
    allowing = f"allowing for {len(summaries):,} tries (p = {best['p_value']:.3f})"
    if best["p_value"] >= SIGNIFICANT:
        return (
            f"{OPENINGS['nothing']}: no run grew by more than luck explains, {allowing}{caveat(best, False)}."
        )
    worse = side_of_zero(best["clv_interval"]) < 0
    claim = f"{best['model']} with {best['strategy']} grew by more than luck explains, {allowing}"
    doubts = (f", though {_prices_clause(best)}" if worse else "") + caveat(best, True)
    return f"{OPENINGS['mixed' if worse else 'edge']}: {claim}{doubts}."


def sweep_finding(summary: Mapping[str, Any]) -> str:
    """As `finding`. An `edge` needs both the walk-forward and the p-value; one alone is a `hint`."""
    walked, significant = summary["walk_forward"]["finding"], _is_significant(summary)
    if walked in ("loss", "mixed"):
        return "mixed" if significant else walked
    if walked == "edge":
        return "edge" if significant else "hint"
    return "hint" if significant else walked


def sweep_verdict(summary: Mapping[str, Any]) -> str:
    walked, found = summary["walk_forward"], sweep_finding(summary)
    clauses = [f"walking forward, {money_clause(walked)}"]
    if side_of_zero(walked["clv_interval"]):
        clauses.append(_prices_clause(walked))
    if summary["p_value"] is None:
        clauses.append("no variant rests on enough bets and days to test")
    else:
        beat, count = _is_significant(summary), summary["variants"]
        some = f"{'at least one' if beat else 'none'} of the {count:,} variants beat"
        only = f"the one variant {'beat' if beat else 'did not beat'}"
        clauses.append(f"{some if count > 1 else only} luck (p = {summary['p_value']:.3f})")
    doubts = caveat(walked, found in _CLAIMS) or caveat(summary["best"], found in _CLAIMS)
    return f"{OPENINGS[found]}: {_listing(clauses)}{doubts}."


def _is_significant(summary: Mapping[str, Any]) -> bool:
    return summary["p_value"] is not None and summary["p_value"] < SIGNIFICANT


def _listing(clauses: Sequence[str]) -> str:
    return ", ".join(clauses[:-1]) + ", and " * (len(clauses) > 1) + clauses[-1]
