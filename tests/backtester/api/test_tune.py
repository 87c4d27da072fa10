import tomllib
from datetime import UTC, date, datetime

import polars as pl
import pytest

import backtester
from backtester import InputError, Model, cores
from backtester.models.base import tunable
from backtester.models.fitting.defaults import TUNED_UNTIL
from backtester.replay import prices
from backtester.specs import registry
from odds_data.rewriting import rewrite_future
from odds_data.simulated import simulated_world
from tests.commands import command

PERIOD = {"start": "2031-10-01", "until": "2034-06-30"}


@pytest.fixture(scope="module")
def world():
    return simulated_world(seed=2, teams=20, rounds=200, bookmakers=0)


@pytest.fixture(scope="module")
def file(world, tmp_path_factory):
    path = tmp_path_factory.mktemp("tune") / "matches.csv"
    world.matches.select("kickoff", "home", "away", "home_score", "away_score").write_csv(path)
    return path


class Constant(Model):
    home: float = tunable(0.2, 0.05, 0.45, "")
    draw: float = tunable(0.4, 0.1, 0.5, "")
    unused: int = tunable(3, 1, 9, "")

    def predict(self, fixture):
        return self.home, self.draw, 1 - self.home - self.draw


def test_the_best_constant_forecast_is_the_frequencies(world):
    tuning = backtester.tune(world, Constant(), **PERIOD)
    days = pl.col("kickoff").dt.date()
    outcomes = world.matches.filter(days.is_between(date(2031, 10, 1), date(2034, 6, 30)))["outcome"]
    assert tuning.model.home == pytest.approx(min((outcomes == 0).mean(), 0.45), abs=0.005)
    assert tuning.model.draw == pytest.approx((outcomes == 1).mean(), abs=0.005)
    assert tuning.summary["tuning"]["tuned"]["matches"] == len(outcomes)
    assert "Left alone, since a small change has no effect on this data: unused." in tuning.summary["notes"]


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        ("elo", [f"k={k},home={home}" for k in (5, 10, 20, 40) for home in (40, 70, 100)]),
        ("poisson", [f"half_life={days},ridge={ridge}" for days in (120, 360, 1000) for ridge in (1, 5, 25)]),
    ],
)
def test_the_search_does_as_well_as_a_grid(world, model, grid):
    names = [pair.partition("=")[0] for pair in grid[0].split(",")]
    period = {"start": "2033-07-01", "end": "2035-01-01"}
    tuning = backtester.tune(world, model, parameters=names, until=period["end"], **period)
    runs = backtester.compare(world, [f"{model}:{each}" for each in grid], "flat", **period)
    assert tuning.summary["tuning"]["tuned"]["log_loss"] < min(run.figures["log_loss"] for run in runs) + 1e-4
    assert "No match follows the tuning period, so every figure here flatters." in tuning.summary["notes"]


def test_later_results_have_no_say_in_the_parameters(world):
    rewritten = rewrite_future(world, datetime(2034, 7, 1, tzinfo=UTC))
    usual, other = (backtester.tune(data, "elo", **PERIOD).summary for data in (world, rewritten))
    assert usual["model"] == other["model"]
    assert usual["later"]["from"] > "2034-06-30"
    assert usual["later"]["tuned"]["log_loss"] < other["later"]["tuned"]["log_loss"] - 0.01


def test_the_config_runs_and_remembers_its_date(file, tmp_path):
    config = tmp_path / "elo.toml"
    tuned = command(f"tune {file} --model elo:margin=0 --until 2034-06-30 --out {config} --json").json
    assert "margin" not in tuned["parameters"]
    assert tomllib.loads(config.read_text())["tuned_until"] == date(2034, 6, 30)
    later = command(f"run {file} --config {config} --from 2034-07-01 --json").json
    assert (later["model"], later["matches_in_tuning_period"]) == (tuned["model"], 0)
    assert later["log_loss"] == tuned["later"]["tuned"]["log_loss"]
    everything = command(f"run {file} --config {config} --json").json
    assert everything["matches_in_tuning_period"] == everything["matches"] - later["matches"]


def test_an_ensembles_members_are_tuned_one_by_one(world, tmp_path):
    tuning = backtester.tune(
        world, "ensemble:models=elo+elo-world+(pi-ratings:home=0.3),weights=2+1+1", **PERIOD
    )
    alone = [backtester.tune(world, spec, **PERIOD).model.spec for spec in ("elo", "pi-ratings:home=0.3")]
    assert [member.spec for member in tuning.model.models] == [alone[0], "elo-world", alone[1]]
    tuning.save(tmp_path / "mean.toml")
    later = backtester.run(world, config=tmp_path / "mean.toml", start="2034-07-01")
    assert later.figures["log_loss"] == tuning.summary["later"]["tuned"]["log_loss"]


def test_the_table_warns_of_few_matches_and_of_a_ranges_end(file):
    done = command(f"tune {file} --model elo --parameter home=0..5,k --until 2031-11-01 --replays 20")
    assert "too few to tell 2 parameters from noise" in done.output
    assert "At the end of its range: home" in done.output


def test_replays_are_limited(world):
    assert backtester.tune(world, "elo", replays=4).summary["replays"] == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model uniform", "no tunable parameter"),
        ("--model elo --parameter kk", "elo parameter 'kk'"),
        ("--model elo --parameter k=9..3", "lower number to a higher"),
        ("--model elo --parameter k=-5..3", "k=-5"),
        ("--model elo --parameter k=some", "name=low..high"),
        ("--model poisson --parameter refit", "no usual range"),
        ("--model elo --until 2020-01-01", "nothing to tune on"),
        ("--model elo --until soon", "YYYY-MM-DD"),
        ("--model elo --replays 0", "at least 1"),
        ("--model stack --parameter models=1..2", "is not a model"),
        ("--model elo --out matches.csv", "end its name in .toml"),
    ],
)
def test_a_mistake_gets_one_message(file, options, message):
    done = command(f"tune {file} {options}")
    assert (done.status, done.output) == (2, "")
    assert message in done.errors


def test_a_config_that_cannot_be_written_does_not_lose_the_result(world, file):
    with pytest.raises(InputError, match=r"cannot be written.*The tuned model is elo:k="):
        backtester.tune(world, "elo", replays=2).save(file / "elo.toml")


@pytest.mark.parametrize("name", sorted(registry("model")))
def test_defaults_are_valid_and_older_than_any_published_figure(name):
    model = registry("model")[name].load()
    for domain, (until, values) in model.tuned.items():
        assert until <= TUNED_UNTIL.get(domain, until)
        assert model(**values).chosen_parameters().keys() == values.keys()


@pytest.mark.parametrize("model", ["elo", "ensemble:models=elo+elo", "kickscore:preset=paper"])
def test_the_tuned_model_tells_a_run_what_it_was_tuned_on(world, model):
    searched = "reaction" if "kickscore" in model else "k"
    tuning = backtester.tune(world, [model], until=datetime(2034, 6, 30), parameters=searched, replays=1)
    figures = backtester.run(world, tuning.model, "flat").figures
    assert figures["tuned_until"] == "2034-06-30"
    assert (
        figures["matches_in_tuning_period"] == (world.matches["kickoff"].dt.date() <= date(2034, 6, 30)).sum()
    )
    assert f"Tuned model: {tuning.model.spec}" in repr(tuning)


def test_the_close_is_not_read(monkeypatch):
    read = []
    monkeypatch.setattr(cores, "MANY_QUOTES", 1)
    monkeypatch.setattr(prices, "read_close", lambda *arguments: read.append(arguments))
    summary = backtester.tune(simulated_world(rounds=20), "elo", replays=2).summary
    assert summary["later"]["tuned"]["market_log_loss"] > 0 and not read


def test_tuning_again_keeps_the_date_of_the_first_tuning(world):
    first = backtester.tune(world, "elo", until="2034-06-30", parameters="k", replays=1)
    again = backtester.tune(world, first.model, until="2032-06-30", parameters="home", replays=1)
    assert tomllib.loads(again.config)["tuned_until"] == date(2034, 6, 30)
    assert backtester.run(world, again.model, "flat").figures["tuned_until"] == "2034-06-30"
    assert again.summary["later"]["tuned"]["tuned_until"] == "2034-06-30"


def test_a_range_holds_even_where_the_loss_is_flat_in_it(world):
    class Capped(Constant):
        def predict(self, fixture):
            draw = 0.25 if self.unused > 5 else 0.6
            return self.home, draw, 1 - self.home - draw

    tuning = backtester.tune(world, Capped(), parameters="unused=7..9", **PERIOD)
    assert 7 <= tuning.model.unused <= 9
    assert tuning.summary["tuning"]["gain"] > 0
