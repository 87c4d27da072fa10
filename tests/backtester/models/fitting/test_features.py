"""The models that read ranks, squads and running features."""

import math
import sys
from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit
from scipy.stats import norm

import backtester
from backtester import InputError
from backtester.models.classifier import Classifier
from backtester.models.fitting import learners, schedule
from backtester.models.fitting.splines import FOLDS, RIDGE, TEAM_RIDGE, cross_validated
from backtester.models.fitting.squads import read_squads, squad_features
from odds_data import Dataset
from odds_data.sports import TENNIS

THREE = [("A", "B", 2, 0), ("B", "A", 1, 1), ("B", "C", 0, 3)]


def test_the_twelve_features_are_those_of_a_scan_of_earlier_matches(league, after):
    rows = league.matches.sort("result_time", maintain_order=True).to_dicts()

    def margins(earlier, team, opponent=None):
        seen = [(m["home"], m["away"], m["home_score"] - m["away_score"]) for m in earlier]
        seen += [(away, home, -margin) for home, away, margin in seen]
        return np.array([margin for one, other, margin in seen if one == team and opponent in (None, other)])

    features = after("classifier", league, [("Sim 1", "Sim 2")])[0].features
    for place in (40, 101, 179):
        match, earlier = rows[place], rows[:place]
        expected = [int(match["neutral"]), match["feature:home_rank"], match["feature:away_rank"]]
        for own in (margins(earlier, match["home"]), margins(earlier, match["away"])):
            expected += [(own > 0).mean(), (own == 0).mean(), own.mean()]
        met = margins(earlier, match["home"], match["away"])
        assert features[place] == pytest.approx(
            [*expected, (met > 0).sum(), (met == 0).sum(), (met < 0).sum()]
        )


def test_the_classifier_reaches_55_percent_on_all_internationals(shared):
    figures = backtester.run("international", "classifier", "flat").figures
    assert figures["matches"] > 49_400
    assert figures["accuracy"] >= 0.55


def test_the_logistic_learner_is_scikit_learns():
    from sklearn.linear_model import LogisticRegression

    generator = np.random.default_rng(0)
    features = generator.normal(size=(400, 4))
    outcomes = np.digitize(features[:, 0] + generator.logistic(size=400), [-0.5, 0.5]).astype(np.int8)
    design = np.column_stack([np.ones(400), features])
    theirs = (
        LogisticRegression(C=1 / 30, fit_intercept=False, tol=1e-9)
        .fit(design, outcomes)
        .predict_proba(design)
    )
    assert learners.logistic(features, outcomes, 30)(features) == pytest.approx(theirs, abs=1e-5)


def test_any_scikit_learn_classifier_serves_and_is_seeded(league):
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(3, min_samples_leaf=10)
    assert backtester.check_model(Classifier(learner=forest), league)
    assert not hasattr(forest, "classes_")


def test_the_neural_learner_finds_a_bend_that_the_logistic_one_cannot():
    features = np.random.default_rng(0).normal(size=(3000, 2))
    outcomes = np.where(features.prod(axis=1) > 0, 0, 2).astype(np.int8)
    network = learners.scikit_learn(learners.dense_network(), 0, features, outcomes)
    assert (network(features).argmax(axis=1) == outcomes).mean() > 0.9
    assert (learners.logistic(features, outcomes, 1)(features).argmax(axis=1) == outcomes).mean() < 0.65


def test_the_neural_learner_names_its_extra(league, after, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.neural_network", None)
    with pytest.raises(InputError, match=r"pip install 'odds-backtester\[ml\]'"):
        after("classifier:learner=neural", league, [("Sim 1", "Sim 2")])


@pytest.mark.parametrize("name", ["dixon-coles", "classifier", "goal-splines"])
def test_the_size_of_a_block_changes_no_forecast(league, name, monkeypatch):
    def forecasts():
        return backtester.run(league, name, "flat").forecasts["p_home"].to_numpy()

    whole = forecasts()
    monkeypatch.setattr(schedule, "BLOCK", 2 * FOLDS)
    assert forecasts() == pytest.approx(whole, abs=1e-7)


def test_a_ranking_counts_only_once_published(daily, tmp_path):
    file = tmp_path / "ranks.csv"
    file.write_text("date,team,rank\n2019-12-01,A,5\n2019-12-01,B,20\n2020-01-02,B,2\n2020-01-02,C,8\n")
    spec = f"fifa-rank:rankings={file},slope=1,power=0,home=0,draw=0"
    chances = backtester.run(daily([*THREE, THREE[0]]), spec).forecasts["p_home"]
    assert chances.to_list() == pytest.approx(
        [20 / 25, 5 / 25, 8 / 10, 2 / 202]
    )  # A has dropped out, to 200.


@pytest.mark.parametrize("spelling", ["Manchester United", "Man United", "MANCHESTER UNITED FC"])
def test_a_team_is_ranked_under_any_of_its_known_names(daily, tmp_path, spelling):
    file = tmp_path / "ranks.csv"
    file.write_text(f"date,team,rank\n2019-12-01,{spelling},5\n2019-12-01,B,20\n")
    spec = f"fifa-rank:rankings={file},slope=1,power=0,home=0,draw=0"
    result = backtester.run(daily([("Manchester United", "B", 1, 0), ("Manchester United", "C", 1, 0)]), spec)
    assert result.forecasts["p_home"].to_list() == pytest.approx([20 / 25, 200 / 205])


@pytest.mark.parametrize("earlier", ["", "2019-11-01,Wanderers,4\n"])
def test_a_misspelt_name_in_the_rankings_is_refused(daily, tmp_path, earlier):
    file, data = tmp_path / "ranks.csv", daily([("Wanderers", "B", 1, 0)])
    file.write_text(f"date,team,rank\n{earlier}2019-12-01,Wandrers,5\n2019-12-01,B,20\n")
    with pytest.raises(InputError, match="'Wandrers' where the data has 'Wanderers'"):
        backtester.run(data, f"fifa-rank:rankings={file}")
    file.write_text(file.read_text() + "2019-12-01,Wanderers,200\n")
    assert backtester.run(data, f"fifa-rank:rankings={file}").summary["matches"] == 1


@pytest.mark.parametrize(
    ("team", "ranked"),
    [
        ("Austria", "Australia"),
        ("Eastern Michigan", "Western Michigan"),
        ("Bayern Munich II", "Bayern Munich"),
    ],
)
def test_an_unranked_team_may_resemble_a_ranked_one(daily, tmp_path, team, ranked):
    file = tmp_path / "ranks.csv"
    file.write_text(f"date,team,rank\n2019-12-01,{ranked},5\n2019-12-01,B,20\n")
    assert backtester.run(daily([(team, "B", 1, 0)]), f"fifa-rank:rankings={file}").summary["matches"] == 1


def test_teams_in_no_release_are_counted_and_named_once(daily, tmp_path, caplog):
    file = tmp_path / "ranks.csv"
    file.write_text("date,team,rank\n2019-12-01,Zverev A.,5\n2019-12-01,B,20\n")
    result = backtester.run(daily([("Zverev M.", "B", 1, 0), ("C", "B", 1, 0)]), f"fifa-rank:rankings={file}")
    assert result.ratings.height
    (warning,) = (message for message in caplog.messages if "no release" in message)
    assert "2 team(s)" in warning
    assert "C, Zverev M." in warning


def test_a_rank_of_0_is_refused(daily, tmp_path):
    file = tmp_path / "ranks.csv"
    file.write_text("date,team,rank\n2019-12-01,A,0\n2019-12-01,B,1\n")
    with pytest.raises(InputError, match="A has rank 0"):
        backtester.run(daily(THREE), f"fifa-rank:rankings={file}")


def test_a_squad_is_found_under_any_of_its_known_names(daily, tmp_path):
    def rated(team):
        file = tmp_path / "squads.csv"
        file.write_text(f"team,club,caps\n{team},X,30\nB,X,10\n")
        data, spec = daily([(team, "B", 1, 0)] * 4), f"squad-ridge:squads={file},as_of=2020-01-04,host={team}"
        return backtester.run(data, spec).forecasts["p_home"][0], backtester.ratings(data, spec)["team"][0]

    assert rated("USA") == (pytest.approx(rated("A")[0]), "USA")


@pytest.mark.parametrize(
    ("name", "cure"),
    [
        ("fifa-rank", "rankings=FILE"),
        ("goal-splines", "rankings=FILE"),
        ("squad-ridge", "squads=FILE,as_of="),
    ],
)
def test_a_model_says_which_table_it_lacks(daily, name, cure):
    with pytest.raises(InputError, match=f"{name}:{cure}"):
        backtester.run(daily(THREE), name)


def test_the_usual_ensemble_needs_no_scores_in_tennis(daily):
    outcomes_only = Dataset.build(daily(THREE[::2]).matches.drop("home_score", "away_score"), sport=TENNIS)
    assert backtester.run(outcomes_only, "ensemble").figures["matches"] == 2


def test_cross_validation_matches_dense_ridge_regressions():
    generator = np.random.default_rng(1)
    design, team, fold = (
        generator.normal(size=(200, 4)),
        generator.integers(6, size=200),
        np.arange(200) % FOLDS,
    )
    targets = design[:, :2] + team[:, None] / 3 + generator.normal(size=(200, 2))

    def dense(width, kept):
        full = np.column_stack([design[:, :width], np.eye(6)[team]])
        penalty = np.diag([RIDGE] * width + [TEAM_RIDGE] * 6)
        return full @ np.linalg.solve(full[kept].T @ full[kept] + penalty, full[kept].T @ targets[kept])

    errors = [
        np.mean([(dense(width, fold != out) - targets)[fold == out] ** 2 for out in range(FOLDS)])
        for width in (1, 2, 4)
    ]
    batches = [
        (each, design[fold == each], targets[fold == each], team[fold == each]) for each in range(FOLDS)
    ]
    fit, choice, error = cross_validated(batches, 6, [np.arange(width) for width in (1, 2, 4)])
    assert (choice, error) == (np.argmin(errors), pytest.approx(min(errors)))
    assert fit.predict(design, team) == pytest.approx(dense((1, 2, 4)[choice], fold >= 0))


def test_spline_scores_are_rounded_normal_noise_floored_at_zero(daily, after):
    ranked = daily(THREE, **{"feature:home_rank": 1, "feature:away_rank": 2})
    grid = after("goal-splines:noise=0.5", ranked, [("A", "B")])[1].grids[0]
    before_any_fit = np.diff(norm.cdf([-np.inf, 0.5, 1.5, 2.5], 1.3, 0.5 * 1.3))
    assert grid[:3, :3] == pytest.approx(np.outer(before_any_fit, before_any_fit), abs=1e-7)


def test_harmony_is_that_of_the_slides(shared):
    harmony = dict(
        squad_features(read_squads(None), date(2016, 6, 9), None).select("team", "harmony").iter_rows()
    )
    slides = {"Spain": (5, 1), "Italy": (6, 2), "Germany": (5, 4), "Portugal": (4, 179), "Wales": (3, 212)}
    for team, (players, rank) in slides.items():
        assert harmony[team] == pytest.approx(players * (212 - rank) / 211)


@pytest.mark.parametrize("idle_teams", [0, 20_000])
def test_squad_ridge_by_hand(daily, tmp_path, idle_teams):
    file = tmp_path / "squads.csv"
    idle = "".join(f"Idle {number},X,10\n" for number in range(idle_teams))  # Every scaled feature is 0.
    file.write_text(f"team,club,caps\nA,X,30\nA,Y,50\nB,X,10\n{idle}")
    meetings = daily(
        [("A", "B", 1, 0)] * 3 + [("B", "A", 1, 1), ("B", "A", 2, 0), ("A", "B", 0, 9)], neutral=True
    )
    forecasts = backtester.run(meetings, f"squad-ridge:squads={file},as_of=2020-01-06").forecasts
    win, loss = logit(3.5 / 6.5), logit(1.5 / 6.5)
    lead = (win - loss) / 2 / (1 + 1)  # Scaled caps are 1 for A and 0 for B, and no other feature varies.
    assert forecasts.select(pl.col("kickoff").dt.day(), "p_home").rows() == [
        (6, pytest.approx(expit(lead + (win + loss) / 2)))
    ]
    assert math.isclose(forecasts["p_away"][0], expit(-lead + (win + loss) / 2))


@pytest.mark.parametrize(
    ("spec", "message"), [("squads=mine.csv", "as_of="), ("as_of=2012-06-01", "not known before")]
)
def test_squads_cannot_be_used_before_they_were_known(daily, spec, message):
    with pytest.raises(InputError, match=message):
        backtester.run(daily(THREE), f"squad-ridge:{spec}")
