"""The systems that update match by match, against arithmetic."""

import math

import polars as pl
import pytest

import backtester
from backtester.models.elo_fifa_women import PERCENT_EARNED
from backtester.models.fitting.importance import kind_of

AT_HOME = 1 / (1 + 10 ** (-100 / 400))


def rating(trained, team, column="rating"):
    return trained.ratings(0).filter(team=team)[column][0]


def test_elo(daily, after):
    trained, forecasts = after(
        "elo:k=30,home=100,margin=0.5,draw=0.4,slope=1.2", daily([("A", "B", 4, 0)]), [("B", "A")]
    )
    gain = 30 * 2 * (1 - AT_HOME)
    assert (rating(trained, "A"), rating(trained, "B")) == pytest.approx((1500 + gain, 1500 - gain))
    lead = 1.2 * math.log(10) / 400 * (100 - 2 * gain)
    win, loss = 1 / (1 + math.exp(0.4 - lead)), 1 / (1 + math.exp(0.4 + lead))
    assert forecasts.probabilities[0] == pytest.approx([win, 1 - win - loss, loss])


@pytest.mark.parametrize(
    ("competition", "score", "gain"),
    [
        ("FIFA World Cup", (1, 0), 60 * (1 - AT_HOME)),
        ("UEFA Euro", (3, 1), 50 * 1.5 * (1 - AT_HOME)),
        ("UEFA Euro qualification", (0, 3), 40 * 1.75 * -AT_HOME),
        ("Baltic Cup", (2, 2), 30 * (0.5 - AT_HOME)),
        ("Friendly", (5, 0), 20 * 2 * (1 - AT_HOME)),
    ],
)
def test_elo_world(daily, after, competition, score, gain):
    trained, forecasts = after(
        "elo-world", daily([("A", "B", *score)], competition=competition), [("A", "B")]
    )
    assert rating(trained, "A") == pytest.approx(1500 + gain)
    p = 1 / (1 + 10 ** (-(2 * gain + 100) / 400))
    shares = [p, math.sqrt(p * (1 - p)), 1 - p]
    assert forecasts.probabilities[0] == pytest.approx([share / sum(shares) for share in shares])


@pytest.mark.parametrize(
    ("competition", "score", "stake", "earned"),
    [
        ("FIFA World Cup", (3, 1), 60, (0.911, 0.089)),
        ("FIFA World Cup qualification", (0, 0), 45, (0.47, 0.47)),
        ("UEFA Euro qualification", (6, 14), 30, (0.035, 0.965)),
        ("Friendly", (2, 2), 15, (0.51, 0.51)),
    ],
)
def test_elo_fifa_women(daily, after, competition, score, stake, earned):
    trained, _ = after("elo-fifa-women", daily([("A", "B", *score)], competition=competition), [("A", "B")])
    assert rating(trained, "A") == pytest.approx(1500 + stake * (earned[0] - AT_HOME))
    assert rating(trained, "B") == pytest.approx(1500 + stake * (earned[1] - (1 - AT_HOME)))


def test_the_table_of_results_is_fifas(shared):
    published = pl.read_csv(shared / "rules" / "fifa_women_actual_result.csv").drop("non_winner_goals")
    assert published.to_numpy().tolist() == PERCENT_EARNED.tolist()


def test_pi_ratings(daily, after):
    spec = "pi-ratings:rate=0.1,carry=0.3,home=0,slope=1,draw=0.5"
    trained, forecasts = after(spec, daily([("A", "B", 4, 1)]), [("A", "B")])
    step = 0.1 * 3 * math.log10(1 + 3)
    found = [rating(trained, team, venue) for team in "AB" for venue in ("home", "away")]
    assert found == pytest.approx([step, 0.3 * step, -0.3 * step, -step])
    margin = 2 * (10 ** (step / 3) - 1) / math.sqrt((1.7**2 + 3**2) / 2)
    assert forecasts.probabilities[0, 0] == pytest.approx(1 / (1 + math.exp(0.5 - margin)))


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("Copa América", "continental"),
        ("African Cup of Nations qualification", "continental_qualifier"),
        ("Viva World Cup", "other"),
        ("FIFA Club World Cup", "other"),
        ("UEFA Europa League", "other"),
        ("Club Friendlies", "friendly"),
    ],
)
def test_kinds_of_competition(name, kind):
    assert kind_of(name) == kind


def test_elo_gives_the_first_named_tennis_player_no_advantage():
    match = pl.DataFrame({"date": ["2024-03-02"], "player1": ["Abel"], "player2": ["Zorn"]})
    assert backtester.run(match, "elo", sport="tennis").forecasts["p_home"].to_list() == [0.5]
