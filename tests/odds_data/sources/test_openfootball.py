import pytest

from odds_data import load
from odds_data.schema import AWAY
from tests.odds_data.samples import OPENFOOTBALL, utc


def final(write, **changes):
    document = OPENFOOTBALL | {"matches": [OPENFOOTBALL["matches"][0] | changes]}
    return load(write("cup.json", document))


def test_the_score_is_at_ninety_minutes(write):
    row = final(write).matches.select("kickoff", "stage", "home_score", "away_score", "advances").row(0)
    assert row == (utc("2030-07-21 19:00"), "final", 1, 1, AWAY)


@pytest.mark.parametrize(
    ("minutes", "goals"), [([86, 92], 2), ([86, 119], 1), (["90+5", 91], 1), ([86, "90+9"], 2)]
)
def test_late_goals_are_from_stoppage_time_or_extra_time(write, minutes, goals):
    scorers = {"goals1": [{"minute": 55}], "goals2": [{"minute": minute} for minute in minutes]}
    assert final(write, score={"ft": [1, 2]}, **scorers).matches["away_score"][0] == goals


def test_a_local_time_in_an_unknown_zone_is_not_used(write):
    dataset = final(write, time="15:00")
    assert not dataset.matches["timed"][0]
    assert "--timezone" in dataset.notes[0]


@pytest.mark.parametrize(
    ("second_leg", "advances"), [({"ft": [1, 0]}, None), ({"ft": [2, 0], "et": [2, 1]}, AWAY)]
)
def test_to_win_one_leg_is_not_to_go_through(write, second_leg, advances):
    legs = [
        {"date": "2030-04-14", "team1": "Ayr", "team2": "Bury", "score": {"ft": [2, 0]}},
        {"date": "2030-04-21", "team1": "Bury", "team2": "Ayr", "score": second_leg},
    ]
    document = {"name": "Cup 2029/30", "matches": [leg | {"round": "Semifinals"} for leg in legs]}
    assert load(write("cup.json", document)).matches["advances"].to_list() == [None, advances]
