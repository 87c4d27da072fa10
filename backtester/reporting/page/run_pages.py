"""What the page of a run, or of several, shows."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from backtester.evaluation.intervals import side_of_zero
from backtester.reporting.labels import MOST_BETS, by_model
from backtester.reporting.page import run_charts as charts
from backtester.reporting.page.parts import Card, Facts, Page, Part, Sections, provenance, tabs
from backtester.reporting.page.tables import MOST_ROWS, Table, table
from backtester.reporting.runs import (
    DETAILS,
    FORMS,
    INTERVALS,
    coverage_note,
    figure,
    model_summaries,
    span,
    uneven_note,
)
from backtester.reporting.terminal import UNDEFINED, number
from backtester.result import Backtest

MOST_TABS = 12
"""Of more runs than this, only the first have their own breakdowns and ledger."""
_LEDGER = {
    **dict.fromkeys(("placed", "home", "away", "bookmaker", "market"), ""),
    **{"line": "g", "selection": "", "side": "", "price": ",.2f", "probability": ".1%", "edge": "+.1%"},
    **{"stake": ",.2f", "status": "", "profit": "+,.2f", "closing_price": ",.2f", "clv": "+.1%"},
}
_SCORES = {
    "matches": "Matches scored",
    "log_loss": "Log loss",
    "priced_matches": "Matches that the market priced",
    "priced_log_loss": "Log loss on those",
    "market_log_loss": "The market's log loss",
    "brier": "Brier score",
    "rps": "Ranked probability score",
    "accuracy": "Accuracy",
}
_MONEY = {
    "bets": "Bets",
    "staked": "Staked",
    "profit": "Profit",
    "commission": "Commission",
    "peak_bankroll": "Peak bankroll",
    "peak_exposure": "Peak exposure",
    "void_bets": "Void bets",
    "open_stakes": "Stakes still open",
    "clv_coverage": "Bets with a closing price",
}
_RISK = (
    *("model", "strategy", "profit", "expected_profit", "profit_without_best_bets"),
    *("sharpe", "sortino", "longest_losing_run", "chance_of_ruin"),
)
_OF_EACH_RUN = ("model", "strategy", "model_parameters", "strategy_parameters")


def run_page(run: Backtest) -> Page:
    summary = run.summary
    return Page(
        kind="Backtest",
        title=summary["data"],
        subtitle=f"{summary['model']} with {summary['strategy']}{period_of(run)}",
        simulated=summary["simulated"],
        verdict=summary.get("verdict"),
        notes=summary["notes"],
        cards=run_cards(summary),
        overview=None,
        curves={"Bankroll": run.bankroll},
        sections=lambda: run_sections(run),
    )


def period_of(run: Backtest) -> str:
    days = run.forecasts["kickoff"].dt.date()
    return (
        f". {run.summary['matches']:,} matches scored, {days.min()!s} to {days.max()!s}" if len(days) else ""
    )


def run_cards(summary: dict[str, Any]) -> list[Card]:
    def judged(label: str, key: str, good: int = 1) -> Card:
        interval = summary.get(f"{key}_interval")
        detail = f"95%: {span(interval, key)}" if interval else "no interval"
        return Card(label, figure(summary, key), detail, good * side_of_zero(interval))

    start = number(summary["starting_bankroll"], ",.2f")
    scores = Card("Log loss", figure(summary, "log_loss"), f"market {figure(summary, 'market_log_loss')}")
    if summary.get("log_loss_difference") is not None:
        scores = judged("Log loss less market", "log_loss_difference", -1)
    elif summary["priced_matches"] != summary["matches"]:
        scores = scores._replace(detail="")
    closing = judged("Closing-line value", "clv")
    if summary["clv"] is not None and summary["clv_coverage"] < MOST_BETS:
        closing = closing._replace(detail=f"{closing.detail}, on {figure(summary, 'clv_coverage')} of bets")
    return [
        Card("Final bankroll", figure(summary, "final_bankroll"), f"from {start}"),
        judged("Yield", "yield"),
        closing,
        scores,
        Card("Max drawdown", figure(summary, "max_drawdown"), f"peak {figure(summary, 'peak_bankroll')}"),
        Card("Bets", f"{summary['bets']:,}", f"{figure(summary, 'staked')} staked"),
    ]


def run_sections(run: Backtest) -> dict[str, Sequence[Part | None]]:
    summary = run.summary
    betting, model = {summary["strategy"]: run}, {summary["model"]: run}
    counts = [(reason, f"{count:,}") for reason, count in summary["counts"].items()]
    splits = run.breakdowns.partition_by("by", as_dict=True, include_key=False)
    return {
        "Money": [charts.bankroll(betting), charts.expected_profit(run), charts.closing_value(betting)],
        "Forecasts": [
            charts.log_loss(model),
            charts.calibration(model),
            charts.ratings(run),
            _bookmakers(run),
        ],
        "Figures": _figures(summary),
        "Breakdowns": [
            tabs(
                {
                    by.capitalize(): _breakdown(f"By {by}", groups.rename({"group": by}))
                    for (by,), groups in splits.items()
                    if len(groups) > 1
                }
            )
        ],
        "Ledger": [_ledger(run, MOST_ROWS)],
        "Inputs": provenance(run.configuration, run.inputs, counts),
    }


def comparison_page(runs: Sequence[Backtest]) -> Page:
    summaries = [run.summary for run in runs]
    models, strategies = (
        list(dict.fromkeys(each[key] for each in summaries)) for key in ("model", "strategy")
    )
    notes = [note for summary in summaries for note in summary["notes"]]
    notes += uneven_note(summaries) + coverage_note(summaries)
    columns = (
        "model",
        "strategy",
        "bets",
        "yield",
        "yield_interval",
        "clv",
        "final_bankroll",
        "max_drawdown",
    )
    overview = _summaries(
        "Runs", "The best of several runs is partly luck.", summaries, (*columns, "p_value")
    )
    return Page(
        kind="Comparison",
        title=", ".join(dict.fromkeys(summary["data"] for summary in summaries)),
        subtitle=f"{', '.join(models)} with {', '.join(strategies)}{period_of(runs[0])}",
        simulated=any(summary["simulated"] for summary in summaries),
        verdict=summaries[0].get("comparison_verdict"),
        notes=list(dict.fromkeys(notes)),
        cards=[],
        overview=overview,
        curves={},
        sections=lambda: _comparison_sections(runs, overview),
    )


def _comparison_sections(every_run: Sequence[Backtest], overview: Table | None) -> Sections:
    labels = ["{model} with {strategy}".format(**run.summary) for run in every_run]
    if len(set(labels)) < len(labels):
        labels = [f"{place}. {label}" for place, label in enumerate(labels, 1)]
    runs = dict(zip(labels, every_run, strict=True))
    models = by_model(every_run)
    scores = ["model", *(key for key in _SCORES if "priced" not in key), "log_loss_difference"]
    first, summaries = list(runs.items())[:MOST_TABS], model_summaries(every_run)
    shared = {key: value for key, value in every_run[0].configuration.items() if key not in _OF_EACH_RUN}
    shared = {
        key: value
        for key, value in shared.items()
        if all(run.configuration[key] == value for run in every_run)
    }
    inputs = {name: digest for run in every_run for name, digest in run.inputs.items()}
    counts = [
        (f"{reason} ({label})", f"{count:,}")
        for label, run in first
        for reason, count in run.summary["counts"].items()
    ]
    return {
        "Money": [overview, charts.bankroll(runs), charts.closing_value(runs)],
        "Forecasts": [
            _summaries(
                "Scores",
                "Lower is better, except for accuracy.",
                summaries,
                [*scores, "log_loss_difference_interval"],
            ),
            charts.log_loss(models),
            charts.calibration(models),
            _pairs(summaries),
            tabs({label: charts.ratings(run) for label, run in models.items()}),
            tabs({label: _bookmakers(run) for label, run in models.items()}),
        ],
        "Risk": [
            _summaries(
                "Luck and risk",
                "The ratios are for one betting day.",
                [run.summary for run in every_run],
                _RISK,
            )
        ],
        "Breakdowns": [
            tabs(
                {label: _breakdown("By season, team, odds and more", run.breakdowns) for label, run in first}
            )
        ],
        "Ledgers": [tabs({label: _ledger(run, MOST_ROWS // len(first)) for label, run in first})],
        "Inputs": provenance(shared, inputs, counts),
    }


def _figures(summary: dict[str, Any]) -> list[Part | None]:
    groups = {
        title: [(label, figure(summary, key)) for key, label in labels.items() if key in summary]
        for title, labels in {"Scores": _SCORES, "Money": _MONEY, **DETAILS}.items()
    }
    groups["95% intervals"] = [
        (label, span(summary[f"{key}_interval"], key))
        for key, label in INTERVALS.items()
        if f"{key}_interval" in summary
    ]
    groups["Final bankroll, if the days were drawn again"] = [
        (f"{float(share):.0%} end below", number(amount, ",.2f"))
        for share, amount in (summary.get("final_bankroll_quantiles") or {}).items()
    ]
    return [Facts(title, rows) for title, rows in groups.items() if any(row[1] != UNDEFINED for row in rows)]


def _summaries(
    title: str, caption: str, summaries: Sequence[Mapping[str, Any]], keys: Sequence[str]
) -> Table | None:
    columns = {}
    for key in keys:
        cells = [summary.get(key) for summary in summaries]
        if key.endswith("_interval"):
            columns["95% interval"] = [cell and span(cell, key.removesuffix("_interval")) for cell in cells]
        else:
            columns[key] = cells
    return table(title, caption, pl.DataFrame(columns, strict=False), FORMS, page_rows=25)


def _pairs(summaries: Sequence[Mapping[str, Any]]) -> Table | None:
    pairs = [
        {
            **pair,
            "model": summary["model"],
            "against": pair["model"],
            "log_loss_difference_interval": pair["interval"],
        }
        for place, summary in enumerate(summaries)
        for pair in summary.get("versus", [])
        if pair["model"] in [other["model"] for other in summaries[place:]]
    ]
    keys = ("model", "against", "matches", "log_loss_difference", "log_loss_difference_interval")
    return _summaries(
        "Paired log loss", "On the matches that both forecast. Below 0, the first is better.", pairs, keys
    )


def _bookmakers(run: Backtest) -> Table | None:
    caption = "Each bookmaker's de-vigged prices, beside the model on the same matches."
    return table("Bookmakers as forecasters", caption, run.bookmakers, FORMS)


def _breakdown(title: str, groups: pl.DataFrame) -> Table | None:
    return table(title, "Among many groups, some look good by luck alone.", groups, FORMS)


def _ledger(run: Backtest, most_rows: int) -> Table | None:
    constant = [
        name
        for name in ("market", "side")
        if run.bets[name].n_unique() == 1 and run.bets[name][0] in ("1x2", "back")
    ]
    bets = run.bets.select(list(_LEDGER)).drop(constant)
    return table("Bets", "Click a heading to sort.", bets, _LEDGER, most_rows, page_rows=20)
