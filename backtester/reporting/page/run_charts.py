"""The charts of one run or of several. Each takes the runs by their labels."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from backtester.reporting.labels import MOST_BETS
from backtester.reporting.page.drawing import GREY, colour, figure, line, team_lines, titled, values
from backtester.reporting.page.parts import Chart
from backtester.result import Backtest

Runs = Mapping[str, Backtest]
LINES_AT_FIRST = 6
_LOG_SCALE_FROM = 20
"""A bankroll that grows by more than this factor gets a logarithmic axis."""
_BARS = 40


def bankroll(runs: Runs) -> Chart | None:
    traces, growth = [], 1.0
    for place, (label, run) in enumerate(runs.items()):
        time, money = run.bankroll["time"], run.bankroll["bankroll"]
        growth = max(growth, run.summary["peak_bankroll"] / money[0])
        steps = {"line": {"shape": "hv"}}
        filled = {"fill": "tozeroy", "fillcolor": colour(0) + "22"} if len(runs) == 1 else {}
        traces += [
            line(label, time, money, place, **steps),
            line(
                label,
                time,
                money / money.cum_max() - 1,
                place,
                yaxis="y2",
                showlegend=False,
                **steps,
                **filled,
            ),
        ]
    if not any(run.summary["bets"] for run in runs.values()):
        return None
    scale = (
        {"type": "log", "exponentformat": "power"} if growth > _LOG_SCALE_FROM else {"hoverformat": ",.2f"}
    )
    drawn = figure(
        traces,
        400 if len(runs) == 1 else 480,
        xaxis={"anchor": "y2"},
        yaxis=titled("Bankroll", domain=[0.33, 1], **scale),
        yaxis2=titled("Drawdown", domain=[0, 0.26], tickformat=".0%", hoverformat=".1%"),
    )
    caption = "Cash plus open stakes at cost, and its fall from the last peak."
    return Chart("bankroll", "Bankroll and drawdown", caption, drawn, wide=True)


def expected_profit(run: Backtest) -> Chart | None:
    bets = run.bets.filter(~pl.col("status").is_in(["open", "void"])).sort("settled", maintain_order=True)
    if bets.is_empty():
        return None
    amounts = {"Actual": bets["profit"]}
    if run.summary.get("expected_profit", 0.0) is not None:
        amounts["Expected by the model"] = bets["held"] * bets["edge"]
    if bets["clv"].count() >= MOST_BETS * len(bets):
        amounts["Expected by the close"] = bets["held"] * bets["clv"]
    traces = [
        line(name, bets["settled"], amount.fill_null(0).cum_sum(), place)
        for place, (name, amount) in enumerate(amounts.items())
        if amount.count()
    ]
    caption = "A model that expects far more than it earns overrates its edge."
    drawn = figure(traces, yaxis=titled("Cumulative profit", hoverformat="+,.2f"))
    return Chart("profit", "Actual and expected profit", caption, drawn)


def closing_value(runs: Runs) -> Chart | None:
    traces = []
    for place, (label, run) in enumerate(runs.items()):
        bets = run.bets.drop_nulls("clv").filter(pl.col("status") != "void")
        if len(runs) == 1 and len(bets):
            return _closing_value_spread(bets["clv"])
        if len(bets):
            traces.append(line(label, bets["placed"], bets["clv"].cum_sum(), place))
    caption = "Each bet's expected return at the fair close, added up. Rising is good."
    drawn = figure(traces, 360, yaxis=titled("Units, at level stakes", hoverformat="+.2f"))
    return Chart("clv", "Closing-line value", caption, drawn, wide=True) if traces else None


def _closing_value_spread(value: pl.Series) -> Chart:
    reach = max(float(np.quantile(value.abs(), 0.99)), 0.01)
    counts, edges = np.histogram(value.clip(-reach, reach), _BARS, (-reach, reach))
    middles = (edges[1:] + edges[:-1]) / 2
    bars = {
        "type": "bar",
        "name": "Bets",
        "x": values(pl.Series(middles)),
        "y": counts.tolist(),
        "marker": {"color": [colour(2) if middle > 0 else GREY for middle in middles]},
    }
    drawn = figure(
        [bars],
        bargap=0.08,
        xaxis=titled("Expected return at the fair close", tickformat="+.0%", hoverformat="+.1%"),
        yaxis=titled("Bets"),
    )
    share = (value > 0).sum() / len(value)
    caption = f"{share:.0%} of {len(value):,} bets beat the close. The end bars hold all beyond them."
    return Chart("clv", "Closing-line value", caption, drawn)


def log_loss(runs: Runs) -> Chart | None:
    traces = []
    for place, (label, run) in enumerate(runs.items()):
        both = run.forecasts.drop_nulls(["log_loss", "market_log_loss"]).sort("kickoff", maintain_order=True)
        if len(both):
            traces.append(
                line(label, both["kickoff"], (both["log_loss"] - both["market_log_loss"]).cum_sum(), place)
            )
    caption = "The model's log loss less the market's, added up. Falling beats the market."
    drawn = figure(traces, yaxis=titled("Cumulative difference", hoverformat="+.2f"))
    return Chart("log-loss", "Log loss against the market", caption, drawn) if traces else None


def calibration(runs: Runs) -> Chart | None:
    traces = []
    for place, (label, run) in enumerate(runs.items()):
        if run.summary["matches"]:
            bins = run.calibration
            above, below = bins["high"] - bins["observed"], bins["observed"] - bins["low"]
            bars = {"array": values(above), "arrayminus": values(below), "thickness": 1, "width": 0}
            counts = [f"{count:,} forecasts" for count in bins["forecasts"]]
            points = {"mode": "lines+markers", "error_y": bars, "text": counts}
            traces.append(line(label, bins["forecast"], bins["observed"], place, **points))
    share = {"range": [0, 1.02], "tickformat": ".0%", "hoverformat": ".1%"}
    diagonal = {"type": "line", "x0": 0, "y0": 0, "x1": 1, "y1": 1, "layer": "below"}
    drawn = figure(
        traces,
        hovermode="closest",
        shapes=[diagonal | {"line": {"color": GREY, "width": 1, "dash": "dot"}}],
        xaxis=titled("Forecast", **share),
        yaxis=titled("Happened", **share),
    )
    caption = "How often outcomes of each probability happened, with 95% intervals."
    return Chart("calibration", "Calibration", caption, drawn) if traces else None


def ratings(run: Backtest) -> Chart | None:
    if "ratings" not in run.ledgers or run.ratings.is_empty():
        return None
    teams = sorted(run.ratings.partition_by("team"), key=lambda team: -team["rating"][-1])
    traces = team_lines(teams, "time", "rating", LINES_AT_FIRST)
    drawn = figure(traces, 340, legend={"tracegroupgap": 0}, yaxis=titled("Rating", hoverformat=".5~g"))
    caption = (
        "As the model believed them at the time, for the teams that ended best. Click a name to show it."
    )
    return Chart("ratings", "Ratings", caption, drawn, wide=True)
