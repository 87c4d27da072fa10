"""How one run, or several side by side, look in a terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rich.console import RenderableType

from backtester.reporting.labels import MOST_BETS, by_model
from backtester.reporting.terminal import UNDEFINED, number, sparkline, table, text

if TYPE_CHECKING:
    from backtester.result import Backtest

FORMS = {
    **dict.fromkeys(("staked", "final_bankroll", "peak_bankroll", "open_stakes", "commission"), ",.2f"),
    **dict.fromkeys(("accuracy", "max_drawdown", "peak_exposure"), ".1%"),
    **dict.fromkeys(("yield", "clv"), "+.2%"),
    "profit": "+,.2f",
    "clv_coverage": ".0%",
    "margin": ".2%",
    "growth": "+.3%",
    "log_loss_difference": "+.4f",
    "p_value": ".3f",
    "longest_drawdown_days": ",.0f",
    **dict.fromkeys(("sharpe", "sortino"), "+.3f"),
    **dict.fromkeys(("expected_profit", "profit_without_best_bets"), "+,.2f"),
    **dict.fromkeys(("chance_of_halving", "chance_of_ruin", "chance_of_ruin_without_edge"), ".1%"),
    **dict.fromkeys(("model_accuracy", "forecast", "observed", "low", "high"), ".1%"),
    **dict.fromkeys(("from", "to"), ".0%"),
}
TABLES = ("calibration", "breakdowns", "bookmakers")
MOST_GROUPS = 20
"""Of more groups than this, the long view shows the best and the worst."""
_HEADERS = {
    "market_log_loss": "Market",
    "log_loss_difference": "Less market",
    "rps": "RPS",
    "clv": "CLV",
    "yield_interval": "95% interval",
    "final_bankroll": "Final",
    "max_drawdown": "Drawdown",
    "p_value": "p",
}
INTERVALS = {
    "yield": "Yield",
    "growth": "Growth a betting day",
    "clv": "Closing-line value",
    "log_loss_difference": "Log loss less the market's",
}
DETAILS = {
    "Luck and risk": {
        "expected_profit": "Profit that the model expected",
        "profit_without_best_bets": "Profit without the five best bets",
        "betting_days": "Betting days",
        "sharpe": "Sharpe ratio, a betting day",
        "sortino": "Sortino ratio, a betting day",
        "longest_drawdown_days": "Longest drawdown, in days",
        "longest_losing_run": "Longest losing run, in bets",
        "chance_of_halving": "Chance of losing half",
        "chance_of_ruin": "Chance of ruin (losing 90%)",
        "chance_of_ruin_without_edge": "Chance of ruin, with no edge",
    },
    "Brier decomposition": {
        "brier_reliability": "Reliability (lower is better)",
        "brier_resolution": "Resolution (higher is better)",
        "brier_uncertainty": "Uncertainty",
        "brier_within_bins": "Left within bins",
    },
}


def figure(summary: dict[str, Any], key: str) -> str:
    return number(summary[key], FORMS.get(key, ".4f"))


def span(interval: Sequence[float] | None, key: str) -> str:
    return " to ".join(number(end, FORMS[key]) for end in interval) if interval else UNDEFINED


def run_record(run: "Backtest") -> dict[str, Any]:
    """What `--json` prints of a run: its summary and, along with the statistics, their tables."""
    tables = TABLES if "verdict" in run.summary else ()
    return run.summary | {name: getattr(run, name).to_dicts() for name in tables}


def run_view(run: "Backtest", long: bool = False) -> list[RenderableType]:
    summary = run.summary
    parts: list[RenderableType] = [
        text(f"{data_label(summary)}: {summary['model']} with {summary['strategy']}", "bold"),
        *figures_view(run),
        *(details_view(run) if long else []),
        *footnotes([summary]),
    ]
    return parts + _closing(summary.get("verdict"))


def figures_view(run: "Backtest") -> list[RenderableType]:
    summary = run.summary
    shown = {key: figure(summary, key) for key in summary}
    market = shown["market_log_loss"]
    if summary["priced_matches"] not in (0, summary["matches"]):
        market += f" on {shown['priced_matches']}; model {shown['priced_log_loss']}"
    forecasts = [
        ("Matches scored", shown["matches"]),
        ("Log loss", shown["log_loss"]),
        ("Market log loss", market),
        ("Brier", shown["brier"]),
        ("RPS", shown["rps"]),
        ("Accuracy", shown["accuracy"]),
    ]
    clv = shown["clv"] + ("" if summary["clv"] is None else f" on {shown['clv_coverage']} of bets")
    expected = "" if summary.get("expected_profit") is None else f", {shown['expected_profit']} expected"
    money = [
        ("Bets", f"{shown['bets']}, {shown['staked']} staked"),
        ("Profit", shown["profit"] + expected),
        ("Yield", shown["yield"]),
        ("Closing-line value", clv),
        ("Max drawdown", shown["max_drawdown"]),
        ("Peak exposure", shown["peak_exposure"]),
    ]
    rows = [(*left, *right) for left, right in zip(forecasts, money, strict=True)]
    start = number(summary["starting_bankroll"], ",.2f")
    parts: list[RenderableType] = [
        table(None, [""] * 4, rows),
        f"Bankroll {start} → {shown['final_bankroll']} (peak {shown['peak_bankroll']})  "
        + sparkline(run.bankroll["bankroll"].to_numpy(), 40),  # type: ignore[arg-type]
    ]
    if summary["open_bets"]:
        parts.append(
            f"Still open, and not in the profit: {shown['open_bets']} bets, {shown['open_stakes']} staked."
        )
    intervals = [
        (label, shown[key], span(summary[f"{key}_interval"], key))
        for key, label in INTERVALS.items()
        if summary.get(f"{key}_interval")
    ]
    if intervals:
        parts.append(table(None, ["", "Estimate", "95% interval"], intervals, {"Estimate": ""}))
    return parts


def details_view(run: "Backtest") -> list[RenderableType]:
    """What the long view adds."""
    summary = run.summary
    parts: list[RenderableType] = []
    for title, labels in DETAILS.items():
        rows = [(label, figure(summary, key)) for key, label in labels.items() if key in summary]
        parts += [table(title, ["", ""], rows)] if rows else []
    if quantiles := summary.get("final_bankroll_quantiles"):
        headers = [f"{float(share):.0%}" for share in quantiles]
        title = "Final bankroll, if the days were drawn again"
        parts.append(table(title, headers, [list(quantiles.values())], dict.fromkeys(headers, ",.2f")))
    frames = {"Calibration": run.calibration, "Bookmakers as forecasters": run.bookmakers}
    for (by,), groups in run.breakdowns.partition_by("by", as_dict=True, include_key=False).items():
        title = f"By {by}"
        if groups.height > MOST_GROUPS:
            title += f": the best and the worst {MOST_GROUPS // 2} of {groups.height:,}"
            groups = groups.sort("profit", "log_loss", descending=[True, False], maintain_order=True)
            groups = groups.head(MOST_GROUPS // 2).vstack(groups.tail(MOST_GROUPS // 2))
        if groups.height > 1:
            frames[title] = groups.select(each for each in groups if each.count()).rename({"group": str(by)})
    return parts + [
        summaries_table(title, each.to_dicts(), each.columns) for title, each in frames.items() if len(each)
    ]


def comparison_view(runs: Sequence["Backtest"], long: bool = False) -> list[RenderableType]:
    summaries = [run.summary for run in runs]
    models = model_summaries(runs)
    scores = ["model", "matches", "log_loss", "market_log_loss", "brier", "rps", "accuracy"]
    money = ["model", "strategy", "bets", "yield", "yield_interval", "clv", "final_bankroll", "max_drawdown"]
    parts: list[RenderableType] = [
        text(data_label(summaries[0]), "bold"),
        summaries_table(None, models, scores),
    ]
    if uneven := uneven_note(models):
        parts += uneven
    elif 0 < models[0]["priced_matches"] < models[0]["matches"]:
        ours = ", ".join(f"{each['model']} {figure(each, 'priced_log_loss')}" for each in models)
        parts.append(f"On the {models[0]['priced_matches']:,} matches that the market priced: {ours}.")
    if pairs := _pairs(models, long):
        headers = ["Model", "Against", "Difference", "95% interval"]
        parts.append(table("Paired log loss (below 0 is better)", headers, pairs, {"Difference": "+.4f"}))
    parts += [summaries_table(None, summaries, money), *coverage_note(summaries)]
    for run in runs if long else ():
        parts += [
            text("{model} with {strategy}".format(**run.summary), "bold"),
            *figures_view(run),
            *details_view(run),
        ]
    sentence = summaries[0].get("comparison_verdict" if len(runs) > 1 else "verdict")
    return parts + footnotes(summaries) + _closing(sentence)


def model_summaries(runs: Sequence["Backtest"]) -> list[dict[str, Any]]:
    return [run.summary | {"model": label} for label, run in by_model(runs).items()]


def uneven_note(summaries: Sequence[dict[str, Any]]) -> list[str]:
    uneven = len({(summary["matches"], summary["priced_matches"]) for summary in summaries}) > 1
    return ["The models forecast different matches, so only their paired differences compare."] * uneven


def coverage_note(summaries: Sequence[dict[str, Any]]) -> list[str]:
    least = min((each["clv_coverage"] for each in summaries if each["clv"] is not None), default=1.0)
    return [f"Closing-line value rests on as few as {least:.0%} of a run's bets."] * (least < MOST_BETS)


def summaries_table(
    title: str | None, summaries: Sequence[dict[str, Any]], keys: Sequence[str]
) -> RenderableType:
    """A row a summary, and a column for each of the keys that they have."""
    keys = [key for key in keys if key in summaries[0]]
    headers = [_HEADERS.get(key, key.replace("_", " ").capitalize()) for key in keys]
    rows = [
        [span(summary[key], "yield") if key == "yield_interval" else summary[key] for key in keys]
        for summary in summaries
    ]
    forms = {header: FORMS[key] for header, key in zip(headers, keys, strict=True) if key in FORMS}
    return table(title, headers, rows, forms)


def _pairs(models: Sequence[dict[str, Any]], every_pair: bool) -> list[tuple[Any, ...]]:
    """Each model against the market, and against every other or the best of those that forecast most."""
    key = "log_loss_difference"
    # A model that forecasts only the easy matches scores low without being the best.
    best = min(models, key=lambda summary: (-summary["matches"], summary["log_loss"] or 0))["model"]
    rows = []
    for summary in models:
        market: dict[str, Any] = {
            "model": "the market",
            key: summary.get(key),
            "interval": summary.get(f"{key}_interval"),
        }
        others = [pair for pair in summary.get("versus", []) if every_pair or pair["model"] == best]
        rows += [
            (summary["model"], pair["model"], pair[key], span(pair["interval"], key))
            for pair in (market, *others)
            if pair[key] is not None
        ]
    return rows


def _closing(sentence: str | None) -> list[RenderableType]:
    return [text(sentence, "bold")] if sentence else []


def data_label(summary: dict[str, Any]) -> str:
    return f"{summary['data']} (SIMULATED DATA)" if summary["simulated"] else summary["data"]


def footnotes(summaries: Sequence[dict[str, Any]]) -> list[RenderableType]:
    """What was counted, and the notes. Over several runs, a count that differs is given as its range."""
    counted = []
    for reason in dict.fromkeys(reason for summary in summaries for reason in summary["counts"]):
        counts = [summary["counts"].get(reason, 0) for summary in summaries]
        extent = f"{max(counts):,}" if min(counts) == max(counts) else f"{min(counts):,} to {max(counts):,}"
        counted.append(f"  {extent} × {reason}")
    lines = ["Counted (--out lists each in set_aside.csv):", *counted] if counted else []
    lines += dict.fromkeys(note for summary in summaries for note in summary["notes"])
    return [text(line, "dim") for line in lines]
