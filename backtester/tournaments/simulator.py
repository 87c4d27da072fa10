"""One model on one tournament: forecast, play, follow it day by day, and bet."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from statistics import median_high
from typing import TYPE_CHECKING, Any

import polars as pl

from backtester.models.base import Model
from backtester.settings import Settings
from backtester.tournaments.choices import Choices, noon_of
from backtester.tournaments.formats import Format
from backtester.tournaments.kernel import Counts
from backtester.tournaments.pairings import Pairings, forecast_pairings
from backtester.tournaments.plan import played_with
from backtester.tournaments.results import (
    Simulation,
    group_tables,
    possible_ties,
    require_opponents,
    stage_chances,
)
from backtester.tournaments.runner import count_runs
from backtester.tournaments.state import State, fixtures_of, results_of, state_at
from backtester.tournaments.timeline import Title, days_from, real_title, timeline_of
from odds_data import Dataset, InputError

if TYPE_CHECKING:
    from backtester.staking.base import Rule

_TIMES = {1: "once", 2: "twice"}


@dataclass(frozen=True, eq=False)
class Simulator:
    rules: Format
    dataset: Dataset
    model: Model
    choices: Choices
    settings: Settings
    progress: Callable[[float], object]

    def run(self) -> Simulation:
        rules, choices, moment = self.rules, self.choices, self.moment
        if choices.opponents is not None:
            require_opponents(rules, choices.opponents)
        state = state_at(rules, self.results, moment, choices.fix)
        pairings = self._forecast(moment)
        counts = self._count(state, pairings)
        tuned = max(filter(None, (pairings.tuned_until, self.settings.tuned_until)), default=None)
        summary = {
            "tournament": rules.name,
            "data": self.dataset.name,
            "simulated": self.dataset.simulated,
            "model": self.model.spec,
            "as_of": moment.isoformat().replace("+00:00", "Z"),
            "runs": choices.runs,
            "seed": self.settings.seed,
            "played_with": played_with(pairings, state),
            "strengths_drawn": pairings.strengths is not None,
            "matches": state.matches(rules),
            "matches_played": state.played,
            "fixed": choices.fix,
            "tuned_until": tuned and tuned.isoformat(),
            "notes": [*self.dataset.notes, *pairings.notes, *self._notes(state, tuned)],
        }
        timeline = None
        if self.days:
            steps = (
                (day, state_at(rules, self.results, day), pairings if day == moment else self._forecast(day))
                for day in self.days
            )
            timeline = timeline_of(rules, steps, lambda *step: self._count(*step).titles, self.title)
            summary |= {"winner": self.title and self.title.team, **timeline.summary()}
        configuration = self.settings.as_config() | choices.model_dump(mode="json")
        configuration["rules"] = rules.model_dump(mode="json")
        teams, tables, ties = (table(rules, counts) for table in (stage_chances, group_tables, possible_ties))
        return Simulation(summary, configuration, dict(self.dataset.inputs), teams, tables, ties, timeline)

    def run_and_bet(self, source: Any, rule: "Rule", loading: Mapping[str, Any]) -> Simulation:
        from backtester.tournaments.outrights import bet_on_title, title_prices

        prices, inputs = title_prices(source, self.rules.teams, loading)
        known = self.results.filter(pl.col("result_time") < self.moment)
        if self.title and self.title.time < self.moment:
            raise InputError(f"{self.title.team} had won by then. Choose an earlier --as-of to bet at.")
        undated = prices["time"].has_nulls()
        if undated and len(known) and (self.title or len(known) < len(self.results)):
            raise InputError(
                "These title prices have no time, so they may be older than the results played. "
                "Add a time column, or choose an --as-of before the first match."
            )
        simulation = self.run()
        # A what-if may be hindsight, so bets that rest on one are never settled.
        title = None if self.choices.fix else self.title
        prices = prices.with_columns(pl.col("time").fill_null(self.moment))
        latest = known.select(pl.max("result_time")).item()
        money, bets = bet_on_title(simulation.teams, prices, rule, self.settings, self.moment, latest, title)
        summary = {"winner": title and title.team, **money}
        if undated and self.choices.as_of:
            note = f"The title prices have no time, so they are taken to be those of {self.moment:%Y-%m-%d}."
            summary["notes"] = [*simulation.summary["notes"], note]
        return replace(
            simulation,
            summary=simulation.summary | summary,
            inputs=simulation.inputs | inputs,
            outrights=bets,
        )

    @cached_property
    def results(self) -> pl.DataFrame:
        return results_of(self.rules, self.dataset)

    @cached_property
    def moment(self) -> datetime:
        """By default the eve of the first match, or for a format without dates the end of the data."""
        if self.choices.as_of:
            return self.choices.as_of
        if self.rules.start:
            return noon_of(self.rules.start - timedelta(days=1))
        last_known = pl.col("result_time").filter(pl.col("status") != "unplayed").max()
        last = self.dataset.matches.select(last_known.fill_null(pl.min("kickoff"))).item()
        return noon_of(last.date() + timedelta(days=1))

    @cached_property
    def days(self) -> list[datetime]:
        return days_from(self.moment, self.results) if self.choices.timeline else []

    @cached_property
    def title(self) -> Title | None:
        return real_title(self.rules, self.results)

    @cached_property
    def _history(self) -> Dataset:
        first = self.settings.train_from
        return self.dataset.filter(pl.col("kickoff").dt.date() >= first) if first else self.dataset

    def _forecast(self, moment: datetime) -> Pairings:
        scores, drawn = not self.choices.outcomes_only, not self.choices.fixed_strengths
        return forecast_pairings(self.model, self._history, self.rules, moment, scores, drawn, self.settings)

    def _count(self, state: State, pairings: Pairings) -> Counts:
        runs, seed, threads = self.choices.runs, self.settings.seed, self.choices.threads
        in_all = runs * (1 + len(self.days) * (2 if self.days and self.title else 1))
        return count_runs(
            self.rules, state, pairings, runs, seed, threads, lambda done: self.progress(done / in_all)
        )

    def _notes(self, state: State, tuned: date | None) -> list[str]:
        rules, notes = self.rules, []
        if tuned and tuned >= self.moment.date():
            notes.append(
                f"The model was tuned on matches up to {tuned}, after this day, so it has hindsight "
                "and its figures may flatter."
            )
        for team, points in rules.deductions.items():
            if points < 0:
                notes.append(f"{team} is given {-points} points. To take them away, write {team}={-points}.")
        known = self._history.matches.filter(pl.col("result_time") < self.moment, status="played")
        seen = {*known["home"].unique(), *known["away"].unique()}
        if unseen := [team for team in rules.teams if team not in seen]:
            who = ", ".join(unseen) if len(unseen) < 6 else f"{len(unseen)} of the teams"
            notes.append(
                f"The model has seen no result of {who}. Add earlier data, or choose a later --as-of."
            )
        if not self.choices.as_of and 0 < len(self.results) < state.matches(rules):
            notes.append(
                f"This is the view from before the start. To keep the {len(self.results):,} results so far, "
                f"give --as-of {days_from(self.moment, self.results)[-1]:%Y-%m-%d}."
            )
        if rules.end and self.moment.date() > rules.end and (left := state.matches(rules) - state.played):
            notes.append(f"The data has no result for {left} of the matches, so they were simulated.")
        elif not rules.knockout and 0 < (listed := len(fixtures_of(rules, self.dataset))) < state.matches(
            rules
        ):
            notes.append(
                f"The data lists {listed:,} of the {state.matches(rules):,} matches. The rest assume that "
                f"every two teams meet {_TIMES.get(rules.legs, f'{rules.legs} times')}, which is wrong "
                "for a league with conferences or a split."
            )
        return notes if rules.knockout else notes + self._strays()

    def _strays(self) -> list[str]:
        """One misspelt row or a play-off adds a team to a league, and its whole season is then made up."""
        fixtures = fixtures_of(self.rules, self.dataset)
        listed = Counter([*fixtures["home"], *fixtures["away"]])
        usual = median_high(listed.values() or [0])
        return [
            f"{team} has only {count} of the season's matches in the data, and others {usual}. If it is a "
            "misspelling, give --aliases. If it only met them in a play-off, remove those rows."
            for team, count in sorted(listed.items())
            if 2 * count < usual
        ]
