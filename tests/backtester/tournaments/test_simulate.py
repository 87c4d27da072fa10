"""`simulate` as a user calls it, on small made-up data."""

import json
import math
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import permutations
from typing import ClassVar

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from backtester import Dataset, InputError, Model, simulate
from backtester.cli.app import main
from backtester.models.base import Strengths
from odds_data.rewriting import rewrite_future
from tests.backtester.tournaments.worlds import CUP_MATCHES, CUP_RULES, Even, cup_data


@pytest.fixture
def cup(tmp_path):
    (tmp_path / "cup.toml").write_text(CUP_RULES)
    return lambda data=None, model=Even, runs=20_000, **options: simulate(
        data or cup_data(), model, rules=tmp_path / "cup.toml", runs=runs, **options
    )


def chances(result, stage="champion"):
    return dict(result.teams.select("team", stage).iter_rows())


def test_equal_teams_have_equal_chances_and_the_error_says_how_far_off(cup):
    result = cup()
    assert result.summary["as_of"] == "2030-05-31T12:00:00Z"
    assert result.summary["played_with"] == "outcomes"
    assert result.teams.columns == ["team", "semi_final", "final", "champion"]
    error = math.sqrt(1 / 6 * 5 / 6 / 20_000)
    assert result.errors["champion"].to_list() == pytest.approx([error] * 6, rel=0.05)
    assert result.teams["champion"].to_list() == pytest.approx([1 / 6] * 6, abs=4 * error)
    assert result.tables["points"].to_list() == pytest.approx([2 * (3 * 0.4 + 0.2)] * 6, abs=0.06)


def test_neither_team_comes_first_on_neutral_ground(cup):
    class Lopsided(Model):
        def predict(self, fixture):
            return 0.9, 0.05, 0.05

    assert list(chances(cup(model=Lopsided)).values()) == pytest.approx([1 / 6] * 6, abs=0.012)


def test_results_count_from_when_they_are_known(cup):
    played = [
        cup(as_of=moment).summary["matches_played"]
        for moment in ("2030-06-01", "2030-06-01T20:00", "2030-06-02")
    ]
    assert played == [0, 0, 1]


def test_opponents_follow_the_bracket(cup):
    met = cup(as_of="2030-06-07").opponents("Ash")
    assert met.row(0) == ("semi_final", "Elm", 1, 1, 0)
    assert dict(met[1:].select("opponent", "probability").rows()) == pytest.approx(
        {"Birch": 0.25, "Dale": 0.25}, abs=0.015
    )
    assert met["if_reached"][1:].sum() == pytest.approx(1)


def test_the_match_for_third_place_does_not_upset_the_bracket(cup):
    assert chances(cup(as_of="2030-06-10")) == pytest.approx(
        dict.fromkeys(chances(cup()), 0) | {"Ash": 0.5, "Birch": 0.5}, abs=0.015
    )
    assert chances(cup(as_of="2030-06-11"))["Birch"] == 1


def test_a_played_tie_tells_how_the_lots_fell(cup):
    level = cup_data([(*row[:2], 0, 0, None) if place < 3 else row for place, row in enumerate(CUP_MATCHES)])
    assert chances(cup(level, as_of="2030-06-07"), "semi_final")["Ash"] == pytest.approx(2 / 3, abs=0.015)
    after = chances(cup(level, as_of="2030-06-08"), "semi_final")
    assert (after["Ash"], after["Birch"]) == (1, pytest.approx(0.5, abs=0.015))


def test_a_known_goal_difference_counts_for_a_model_without_scores(cup):
    result = cup(fix=["Ash 20-0 Cedar", "Birch beats Cedar", "Ash draws Birch"])
    assert result.summary["played_with"] == "typical scores"
    assert result.tables.filter(team="Ash").select("points", "position_1").row(0) == (4, 1)


def test_what_ifs_reach_groups_and_ties(cup):
    assert chances(cup(fix=["Cedar 1-0 Ash", "Birch 0-2 Cedar"]), "semi_final")["Cedar"] == 1
    assert (
        chances(cup(as_of="2030-06-07", fix=["Elm beats Ash", "Birch 0-1 Dale", "knockout: Elm beats Dale"]))[
            "Elm"
        ]
        == 1
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fix": "Ash v Elm"}, "write it like"),
        ({"fix": "Ashe 1-0 Elm"}, "Did you mean 'Ash'"),
        ({"fix": "Ash 1-1 Elm"}, "needs a winner"),
        ({"fix": "Ash beats Ash"}, "no such match"),
        ({"fix": "Birch 1-0 Ash", "as_of": "2030-06-05"}, "that match has a result"),
        ({"fix": "Elm beats Ash", "as_of": "2030-06-09"}, "that tie has a result"),
        ({"fix": "Elm beats Ash", "timeline": True}, "cannot go with --fix"),
        ({"opponents": "Oak"}, "Unknown team 'Oak'"),
        ({"as_of": "June"}, "write it like 2016-06-20"),
        ({"runs": 0}, "runs=0"),
        ({"start": "2030-06-03"}, "no use for --from"),
        ({"model": "market"}, "has no forecast for Ash v Birch"),
        ({"strategy": "kelly"}, "needs title prices"),
        (
            {"data": cup_data([*CUP_MATCHES[:6], ("Ash", "Dale", 1, 0, 0)]), "as_of": "2030-07-01"},
            "Ash v Dale was played",
        ),
        (
            {"data": cup_data([*CUP_MATCHES[:6], ("Ash", "Elm", 1, 1, None)]), "as_of": "2030-07-01"},
            "who went through",
        ),
    ],
)
def test_a_mistake_gets_a_message(cup, options, message):
    with pytest.raises(InputError, match=message):
        cup(**options)


@pytest.mark.parametrize("model", ["elo", "poisson"])
def test_later_results_change_nothing(cup, model):
    moment = datetime(2030, 6, 5, 12, tzinfo=UTC)
    honest, forged = (
        cup(data, model, as_of=moment) for data in (cup_data(), rewrite_future(cup_data(), moment))
    )
    assert honest.summary["played_with"] == {"elo": "typical scores", "poisson": "scores"}[model]
    assert_frame_equal(honest.teams, forged.teams, check_exact=True)


def test_the_timeline_is_each_days_simulation_scored_against_the_winner(cup):
    shares = []
    result = cup(model="elo", timeline=True, progress=shares.append)
    scores = result.timeline.scores
    assert sum(shares) == pytest.approx(1)
    assert scores["played"].to_list() == [0, 1, 2, 3, 4, 5, 6, 7, 8, 8, 9]
    day = cup(model="elo", as_of=scores["as_of"][4])
    assert dict(result.timeline.chances.filter(as_of=scores["as_of"][4]).drop("as_of").rows()) == chances(day)
    assert scores["log_loss"][4] == pytest.approx(-math.log(chances(day)["Birch"]))
    assert scores["brier"][4] == pytest.approx(
        sum((p - (team == "Birch")) ** 2 for team, p in chances(day).items())
    )
    assert scores["baseline_log_loss"].gather([0, -2, -1]).to_list() == pytest.approx(
        [math.log(6), math.log(2), 0], abs=0.06
    )
    assert result.summary["timeline_log_loss"] == pytest.approx(scores["log_loss"][:-1].mean())
    assert cup(cup_data(CUP_MATCHES[:7]), timeline=True).summary["timeline_log_loss"] is None


class Unsure(Even):
    """Even on average: with so little variance, σ(−margin) is near enough to 0.4."""

    margin: ClassVar = math.log(1.5)

    def strengths(self, teams, competition, day):
        return Strengths("logit", np.zeros((len(teams), 1)), 0.05 * np.eye(len(teams)), 0.0, self.margin)


def test_strengths_are_drawn_only_where_they_agree_with_the_forecasts(cup):
    class Muddled(Unsure):
        margin: ClassVar = 0.0

    assert cup(model=Unsure).summary["strengths_drawn"]
    assert not cup(model=Unsure, fixed_strengths=True).summary["strengths_drawn"]
    muddled = cup(model=Muddled).summary
    assert not muddled["strengths_drawn"]
    assert "miss its own forecasts by up to 0.200" in muddled["notes"][0]


def league(competition="E0", seasons=("2030",), legs=1):
    """Ash beats Birch twice, and Birch wins its other matches by more. Both end on 12 points."""
    scores = {
        ("Ash", "Birch"): (1, 0),
        ("Birch", "Ash"): (0, 1),
        ("Birch", "Cedar"): (5, 0),
        ("Cedar", "Birch"): (0, 5),
    }
    scores |= {
        ("Birch", "Dale"): (1, 0),
        ("Dale", "Birch"): (0, 1),
        ("Ash", "Cedar"): (1, 0),
        ("Cedar", "Ash"): (0, 1),
    }
    scores |= {("Ash", "Dale"): (0, 1), ("Dale", "Ash"): (1, 0)}
    rows = [
        (
            datetime(int(season), 3, 1, 15, tzinfo=UTC) + timedelta(day),
            *pair,
            *scores.get(pair, (0, 0)),
            season,
        )
        for season in seasons
        for day, pair in enumerate([*permutations(["Ash", "Birch", "Cedar", "Dale"], 2)] * legs)
    ]
    frame = pl.DataFrame(
        rows, ["kickoff", "home", "away", "home_score", "away_score", "season"], orient="row"
    )
    return Dataset.build(frame.with_columns(competition=pl.lit(competition)))


@pytest.mark.parametrize(
    ("competition", "options", "winner"),
    [("E0", {}, "Birch"), ("SP1", {}, "Ash"), ("E0", {"deduct": "Birch=1"}, "Ash")],
)
def test_a_league_needs_no_format_and_has_its_own_tie_breaks(competition, options, winner):
    assert chances(simulate(league(competition), Even, as_of="2030-04-01", runs=100, **options))[winner] == 1


def test_a_leagues_missing_fixtures_are_played_too():
    whole = league(seasons=("2029", "2030", "2031"))
    so_far = whole.filter(pl.col("kickoff") < datetime(2030, 3, 7, tzinfo=UTC))
    ours, theirs = (simulate(data, "elo", as_of="2030-03-07", runs=1000) for data in (whole, so_far))
    assert [ours.summary[key] for key in ("tournament", "matches_played", "matches")] == ["E0 2030", 6, 12]
    assert_frame_equal(ours.tables, theirs.tables, check_exact=True)
    assert simulate(whole, Even, runs=1).summary["tournament"] == "E0 2031"


def test_a_season_in_progress_says_how_to_keep_its_results_and_what_the_data_lacks():
    so_far = league().filter(pl.col("kickoff") < datetime(2030, 3, 7, tzinfo=UTC))
    notes = simulate(replace(so_far, notes=("E0 lacks 2031.",)), Even, runs=1).summary["notes"]
    assert "E0 lacks 2031." in notes
    assert any(note.endswith("the 6 results so far, give --as-of 2030-03-07.") for note in notes)
    assert not any("--as-of 2030" in note for note in simulate(league(), Even, runs=1).summary["notes"])


def test_a_league_that_is_no_round_robin_is_refused():
    assert simulate(league(legs=2), Even, runs=1).summary["matches"] == 24
    uneven = league(legs=2).filter(pl.int_range(pl.len()) < 20)
    with pytest.raises(InputError, match="--legs 4"):
        simulate(uneven, Even)
    assert simulate(uneven, Even, legs=4, runs=1).summary["matches"] == 24


def test_the_command_prints_json_and_writes_files(tmp_path, capsys):
    cup_data().matches["kickoff", "home", "away", "home_score", "away_score"].write_csv(
        tmp_path / "results.csv"
    )
    (tmp_path / "cup.toml").write_text('data = "results.csv"\n' + CUP_RULES)
    arguments = [
        "simulate",
        str(tmp_path / "cup.toml"),
        "--model",
        "elo",
        "--runs",
        "500",
        "--opponents",
        "Ash",
    ]
    for extra in (["--json", "--out", str(tmp_path / "out")], []):
        with pytest.raises(SystemExit, match="0"):
            main(arguments + extra)
    printed, page = capsys.readouterr().out.split("\n}\n")
    teams = json.loads(printed + "}")["teams"]
    assert teams == pl.read_csv(tmp_path / "out/teams.csv").to_dicts()
    assert sum(team["champion"] for team in teams) == pytest.approx(1)
    assert f"{teams[0]['champion']:.2%}" in page
    assert "Likeliest opponents of Ash" in page


@pytest.mark.parametrize("timeline", [False, True])
def test_progress_is_reported_in_steps_that_add_up_to_the_whole(cup, timeline):
    shares = []
    cup(runs="2e4", timeline=timeline, progress=shares.append)
    assert len(shares) >= 3
    assert sum(shares) == pytest.approx(1)


def test_a_model_that_was_tuned_on_later_matches_is_flagged(cup):
    assert "hindsight" in " ".join(cup(runs=1, tuned_until="2099-01-01").summary["notes"])
    assert "hindsight" not in " ".join(cup(runs=1, tuned_until="1999-01-01").summary["notes"])


def test_assumed_fixtures_are_counted_and_the_nfl_is_no_league(shared):
    notes = simulate(league().filter(pl.int_range(pl.len()) < 7), Even, runs=1).summary["notes"]
    assert any("lists 7 of the 12 matches" in note for note in notes)
    with pytest.raises(InputError, match="not everyone meets everyone"):
        simulate("nflverse/games.csv", Even, runs=1)


def test_a_misspelt_competition_does_not_lose_the_results(tmp_path):
    rules = tmp_path / "cup.toml"
    rules.write_text('competition = "Tree cup"\n' + CUP_RULES)
    data = Dataset.build(cup_data().matches.with_columns(competition=pl.lit("Tree Cup")))
    with pytest.raises(InputError, match=r"has no 'Tree cup'.* under 'Tree Cup'"):
        simulate(data, Even, rules=rules, as_of="2030-06-07", runs=1)
    rules.write_text(rules.read_text().replace("2030", "2031"))
    assert simulate(data, Even, rules=rules, runs=1).summary["matches_played"] == 0


@pytest.mark.parametrize("season", [pl.col("season"), pl.lit(None, pl.String)])
def test_a_leagues_format_chooses_the_season_by_its_dates(tmp_path, season):
    rules = tmp_path / "mine.toml"
    rules.write_text("start = 2030-01-01\nend = 2030-12-31")
    data = Dataset.build(league(seasons=("2030", "2031")).matches.with_columns(season=season))
    summary = simulate(data, Even, rules=rules, runs=1).summary
    assert (summary["as_of"][:10], summary["matches"]) == ("2030-02-28", 12)
    with pytest.raises(InputError, match="no match between these dates"):
        simulate(league(seasons=("2031",)), Even, rules=rules, runs=1)


@pytest.mark.parametrize(
    ("deduct", "points", "notes"),
    [
        (["Ash=6", "Ash=2"], 4, []),
        ("Ash=-2", 14, ["Ash is given 2 points. To take them away, write Ash=2."]),
    ],
)
def test_every_deduction_counts(tmp_path, deduct, points, notes):
    (tmp_path / "mine.toml").write_text("[deductions]\nBirch = 5")
    result = simulate(league(), Even, rules=tmp_path / "mine.toml", as_of="2030-04-01", runs=1, deduct=deduct)
    table = dict(result.tables.select("team", "points").rows())
    assert (table["Ash"], table["Birch"], result.summary["notes"]) == (points, 7, notes)


def test_a_team_that_strays_into_a_league_is_named():
    home = pl.when(pl.int_range(pl.len()) == 0).then(pl.lit("Ash Utd")).otherwise("home")
    notes = simulate(Dataset.build(league().matches.with_columns(home=home)), Even, runs=1).summary["notes"]
    assert [note.partition(" of the season")[0] for note in notes if "has only" in note] == [
        "Ash Utd has only 1"
    ]


def test_an_error_in_a_models_strengths_shows_the_users_line(cup):
    class Broken(Even):
        def strengths(self, teams, competition, day):
            return {}[teams[0]]

    with pytest.raises(InputError, match=r"(?s)to give its strengths: KeyError.*return \{\}"):
        cup(model=Broken)
