"""A model's forecasts for every match that a tournament could hold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray

from backtester.markets.grids import GRID_SIZE, poisson_forecasts
from backtester.models.base import Model, Strengths
from backtester.models.feed import MICROSECONDS_A_DAY, Floats
from backtester.models.forecast import Forecasts
from backtester.plugin import failure
from backtester.replay.forecast_pass import forecast_as_of
from backtester.settings import Settings
from backtester.tournaments.formats import Format
from backtester.tournaments.state import schedule
from odds_data import Dataset
from odds_data.errors import InputError

MOST_DISAGREEMENT = 0.02
"""Logit and goal strengths must give each outcome the model's own probability, to within this."""
_NODES = 9


@dataclass(frozen=True)
class Pairings:
    """Arrays indexed by [whether the first team is at home, first team, second team]."""

    probabilities: Floats
    grids: Floats | None = None
    strengths: Strengths | None = None
    notes: tuple[str, ...] = ()
    tuned_until: date | None = None


def tie_hosts(rules: Format) -> Iterator[list[str]]:
    """For each knockout tie, round by round, the teams that would play it at home."""
    for name, ties in rules.rounds.items():
        venues = rules.knockout.venues.get(name) if rules.knockout else None
        for tie in range(ties):
            yield rules.hosts if venues is None else list(filter(None, [venues[tie]]))


def possible(rules: Format) -> NDArray[np.bool_]:
    """Which pairings can occur, indexed like `Pairings`."""
    number = {team: index for index, team in enumerate(rules.teams)}
    needed = np.zeros((2, len(number), len(number)), dtype=bool)
    for match in schedule(rules):
        needed[int(not match.neutral), number[match.home], number[match.away]] = True
    needed[0] |= needed[0].T | bool(rules.knockout)
    needed[1, [number[host] for hosts in tie_hosts(rules) for host in hosts]] = True
    return needed & ~np.eye(len(number), dtype=bool)


def forecast_pairings(
    model: Model,
    dataset: Dataset,
    rules: Format,
    moment: datetime,
    scores: bool = True,
    draw_strengths: bool = True,
    settings: Settings | None = None,
) -> Pairings:
    needed, teams = possible(rules), pl.Series(rules.teams)
    at_home, first, second = np.nonzero(needed)
    fixtures = pl.DataFrame({"home": teams[first], "away": teams[second], "neutral": at_home == 0})
    fixtures = fixtures.with_columns(competition=pl.lit(rules.competition or ""))
    trained, forecasts = forecast_as_of(model, dataset, fixtures, moment, scores, settings)
    if (unanswered := np.flatnonzero(np.isnan(forecasts.probabilities[:, 0]))).size:
        home, away, *_ = fixtures.row(int(unanswered[0]))
        raise InputError(
            f"The model {model.spec} has no forecast for {home} v {away} as of {moment:%Y-%m-%d}. "
            "A simulation needs one for every possible match, without prices. Change the model, or add data."
        )
    pairings = _arranged(forecasts if scores else forecasts._replace(grids=None), needed)
    pairings = replace(pairings, tuned_until=trained.tuned_until())
    day = moment.timestamp() * 1e6 / MICROSECONDS_A_DAY
    try:
        strengths = trained.strengths(rules.teams, rules.competition or "", day) if draw_strengths else None
    except InputError:
        raise
    except Exception as error:
        raise failure(f"The model {model.spec}", "to give its strengths", error) from error
    if strengths is None or (strengths.link == "goals" and not scores):
        return pairings
    _check_shape(strengths, len(teams), model)
    if strengths.link == "probit":  # Its draws are centred on each pairing's own forecast.
        return replace(pairings, strengths=strengths)
    gap = np.abs(
        implied_probabilities(strengths, at_home, first, second) - pairings.probabilities[needed]
    ).max()
    if not gap <= MOST_DISAGREEMENT:
        note = (
            f"The model's strengths miss its own forecasts by up to {gap:.3f}, so they were not drawn anew."
        )
        return replace(pairings, notes=(note,))
    return replace(pairings, strengths=strengths)


def _arranged(forecasts: Forecasts, needed: NDArray[np.bool_]) -> Pairings:
    """On neutral ground neither team is first, so the forecasts of the two orders are averaged."""
    probabilities = np.zeros((*needed.shape, 3))
    probabilities[needed] = forecasts.probabilities
    probabilities[0] = (probabilities[0] + probabilities[0].transpose(1, 0, 2)[..., ::-1]) / 2
    if forecasts.grids is None or np.isnan(forecasts.grids[:, 0, 0]).any():
        return Pairings(probabilities)
    grids = np.zeros((*needed.shape, GRID_SIZE, GRID_SIZE))
    grids[needed] = forecasts.grids
    grids[0] = (grids[0] + grids[0].transpose(1, 0, 3, 2)) / 2
    return Pairings(probabilities, grids)


def _check_shape(strengths: Strengths, teams: int, model: Model) -> None:
    size = teams * (2 if strengths.link == "goals" else 1)
    if np.size(strengths.mean) != size or np.shape(strengths.covariance) != (size, size):
        raise InputError(
            f"The model {model.spec} must give {size} mean strengths, and their covariance matrix."
        )


def implied_probabilities(
    strengths: Strengths, at_home: NDArray[np.intp], first: NDArray[np.intp], second: NDArray[np.intp]
) -> Floats:
    """The outcome probabilities of some matches, averaged over the belief by Gauss-Hermite quadrature."""
    from scipy.special import expit

    mean, covariance = np.ravel(strengths.mean), np.asarray(strengths.covariance)
    nodes, weights = np.polynomial.hermite_e.hermegauss(_NODES)
    weights /= weights.sum()

    def shared(one: tuple[NDArray[np.intp], ...], other: tuple[NDArray[np.intp], ...]) -> Floats:
        """The covariance of two differences."""
        (a, b), (c, d) = one, other
        return covariance[a, c] - covariance[a, d] - covariance[b, c] + covariance[b, d]

    edge = strengths.home_advantage * at_home
    if strengths.link == "logit":
        spread = np.sqrt(shared((first, second), (first, second)).clip(0))
        leads = (mean[first] - mean[second] + edge)[:, None] + spread[:, None] * nodes
        home, away = (expit(sign * leads - strengths.draw_margin) @ weights for sign in (1, -1))
        return np.column_stack([home, 1 - home - away, away])
    scores, concedes = (2 * first, 2 * second + 1), (2 * second, 2 * first + 1)
    spread = np.sqrt(shared(scores, scores).clip(1e-12))
    along = shared(scores, concedes) / spread
    across = np.sqrt((shared(concedes, concedes) - along**2).clip(0))
    total = np.zeros((len(first), 3))
    for one, other in np.ndindex(_NODES, _NODES):
        home = mean[scores[0]] - mean[scores[1]] + edge + spread * nodes[one]
        away = mean[concedes[0]] - mean[concedes[1]] + along * nodes[one] + across * nodes[other]
        rates = np.exp(strengths.base_rate + home), np.exp(strengths.base_rate + away)
        total += weights[one] * weights[other] * poisson_forecasts(*rates, np.zeros(len(first)), False)[0]
    return total
