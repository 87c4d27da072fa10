"""Put a finished sweep together: its rows, its walk-forward, and what choosing among so many is worth."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from backtester.evaluation.selection import corrected_p_values, overfitting_probability
from backtester.evaluation.verdict import sweep_finding, sweep_verdict
from backtester.result import Backtest
from backtester.sweeps.grids import varied
from backtester.sweeps.job import Job
from backtester.sweeps.result import Sweep
from backtester.sweeps.standings import Standings

_LEFT_OUT = ("data", "simulated", "counts", "notes")


def summarise(
    job: Job, standings: Standings, run: Backtest, periods: pl.DataFrame, choices: Mapping[str, Any]
) -> Sweep:
    """`choices` are the sweep's own options, which join the configuration."""
    rows = [standings.figures[variant] for variant in range(job.variants)]
    grew = np.array([row["profit"] > 0 for row in rows])
    p_values = corrected_p_values(
        standings.gains, standings.testable, grew, job.settings.seed, standings.steady
    )
    for row, p_value in zip(rows, p_values.tolist(), strict=True):
        row["p_value"] = None if np.isnan(p_value) else p_value
    parameters = _parameters(rows, len(job.strategies))
    runs = pl.DataFrame({key: [row[key] for row in rows] for key in rows[0] if key not in _LEFT_OUT})
    runs = runs.with_columns(pl.col(pl.Null).cast(pl.Float64)).cast({"tuned_until": pl.String})
    runs = runs.select("model", "strategy", *parameters, pl.exclude("model", "strategy"))
    periods = periods.hstack(runs[standings.leaders, ["model", "strategy"]] if len(periods) else runs[:0, :2])
    periods = periods.select("from", "model", "strategy", pl.exclude("from", "model", "strategy"))
    summary = {
        "data": run.summary["data"],
        "simulated": run.summary["simulated"],
        "variants": len(rows),
        "parameters": [column.name for column in parameters],
        "walk_forward": run.summary,
        "periods": periods.with_columns(pl.col("from").dt.strftime("%FT%TZ")).to_dicts(),
        "best": max(rows, key=lambda row: row["final_bankroll"]),
        "p_value": runs["p_value"].min(),
        "overfitting_probability": overfitting_probability(standings.growth),
    }
    summary |= {"finding": sweep_finding(summary), "verdict": sweep_verdict(summary), "runs": rows}
    configuration = {"data": summary["data"], **job.settings.as_config(), **choices}
    inputs = {name: digest for source in job.sources for name, digest in source.dataset.inputs.items()}
    run = replace(run, configuration=configuration, inputs=inputs)
    return Sweep(summary, configuration, inputs, runs, periods, run)


def _parameters(rows: Sequence[Mapping[str, Any]], strategies: int) -> list[pl.Series]:
    source, strategy = np.divmod(np.arange(len(rows)), strategies)
    models = [
        row["model"].partition(":")[0] if row["model"].startswith("forecasts:") else row["model"]
        for row in rows[::strategies]
    ]
    return [
        *(column.gather(source) for column in varied("model", models)),
        *(
            column.gather(strategy)
            for column in varied("strategy", [row["strategy"] for row in rows[:strategies]])
        ),
    ]
