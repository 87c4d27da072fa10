"""`ratings`: a model's table as of any date."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Any, Unpack

import polars as pl

from backtester.api.arguments import as_date, one_model
from backtester.api.subjects import load_for
from backtester.models.base import Model
from backtester.plugin import failure
from backtester.replay.forecast_pass import forecast_as_of
from backtester.settings import Options, resolve
from odds_data import InputError
from odds_data.timing import NOON

ACTIVE_DAYS = {"international": 4 * 365}
USUAL_ACTIVE_DAYS = 365


def ratings(
    data: Any = None,
    model: Any = None,
    *,
    as_of: date | str | None = None,
    inactive: bool = False,
    **options: Unpack[Options],
) -> pl.DataFrame:
    """The teams, best first, as the model rated them before that day's matches (by default, after the last).

    Teams that had not played for a year (four years in internationals) are left out unless `inactive`.
    """
    settings, loading, own = resolve(options, data=data, model=model, as_of=as_of)
    as_of = as_date("as_of", own["as_of"])
    dataset = load_for(own["data"], settings, loading)
    rater = one_model("ratings", own["model"], dataset)
    day = pl.col("kickoff").dt.date()
    before = as_of or date.max
    dataset = dataset.filter(
        day.is_between(settings.train_from or date.min, settings.end or date.max) & (day < before)
    )
    played = dataset.matches.filter(status="played")
    if as_of is not None:
        moment = datetime.combine(before, time(), UTC) + NOON
        played = played.filter(pl.col("result_time") < moment)
    if played.is_empty():
        raise InputError(
            f"{dataset.name}: no results{f' before {before}' if as_of else ''} to rate teams on."
        )
    if as_of is None:
        moment = played["result_time"].sort()[-1] + timedelta(seconds=1)
    trained, _ = forecast_as_of(
        rater, dataset, played.select("home", "away").clear(), moment, settings=settings
    )
    table = _table_of(trained, moment)
    appearances = pl.concat([played.select(team=side, day=day) for side in ("home", "away")])
    records = appearances.group_by("team").agg(matches=pl.len(), last_match=pl.col("day").max())
    if not inactive:
        recently = timedelta(days=ACTIVE_DAYS.get(dataset.domain, USUAL_ACTIVE_DAYS))
        records = records.filter(pl.col("last_match") >= pl.col("last_match").max() - recently)
    table = table.join(records, on="team").sort("rating", "team", descending=[True, False], nulls_last=True)
    return table.with_row_index("place", 1)


def _table_of(model: Model, moment: datetime) -> pl.DataFrame:
    try:
        table = model.ratings(moment.timestamp() / timedelta(days=1).total_seconds())
    except InputError:
        raise
    except Exception as error:
        raise failure(f"The model {model.spec}", "to give its ratings", error) from error
    if not isinstance(table, pl.DataFrame) or not {"team", "rating"} <= {*table.columns}:
        raise InputError(
            f"The model {model.spec} keeps no ratings. Use one that does, such as elo or poisson. Your own "
            "needs a method ratings(self, day) that returns a polars frame of team and rating."
        )
    return table
