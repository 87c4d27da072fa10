"""What the page of a simulated tournament shows."""

from collections.abc import Sequence

import polars as pl

from backtester.reporting.page.drawing import GREY, colour, figure, team_lines, titled, values
from backtester.reporting.page.parts import Card, Chart, Page, Part, Sections, provenance, tabs
from backtester.reporting.page.tables import Table, table
from backtester.tournaments.results import Simulation
from backtester.tournaments.view import forms_of, how_played, money_sentence, timeline_sentence

FAVOURITES = 6
MOST_BARS = 24
MOST_LINES = 8
_ALL_ROWS = 50


def simulation_page(simulation: Simulation) -> Page:
    summary = simulation.summary
    favourites = simulation.teams.filter(pl.col("champion") > 0).head(FAVOURITES).select("team", "champion")
    moment = summary["as_of"][:16].replace("T", " ")
    return Page(
        kind="Simulation",
        title=summary["tournament"],
        subtitle=f"{summary['model']} as of {moment} UTC. {how_played(summary)}",
        simulated=summary["simulated"],
        verdict=None,
        notes=[*(f"What if: {result}" for result in summary["fixed"]), *summary["notes"]],
        cards=[
            Card(team, f"{chance:.1%}", f"to win, fair price {1 / chance:,.2f}")
            for team, chance in favourites.rows()
        ],
        overview=_stages(simulation),
        curves={},
        sections=lambda: _sections(simulation),
    )


def _sections(simulation: Simulation) -> Sections:
    summary, timeline, outrights = simulation.summary, simulation.timeline, simulation.outrights
    sections: dict[str, Sequence[Part | None]] = {
        "Title": [_title_chances(simulation), _stages(simulation)],
        "Tables": _tables(simulation.tables),
        "Opponents": [_opponents(simulation)],
    }
    if timeline:
        sections["Day by day"] = [
            _day_by_day(timeline.chances, summary["winner"]),
            _table("Scores", timeline_sentence(summary), timeline.scores),
        ]
    if outrights:
        sections["Outrights"] = [
            _table(
                f"Prices and stakes, with {summary['strategy']}", money_sentence(summary), outrights.prices
            ),
            _table("Bets", "Click a heading to sort.", outrights.bets.drop("market", "held", "bankroll")),
        ]
    settings = {name: value for name, value in simulation.configuration.items() if name != "rules" and value}
    settings = {"model": summary["model"], "seed": summary["seed"]} | settings
    counts = [(reason, f"{count:,}") for reason, count in summary.get("counts", {}).items()]
    return sections | {"Inputs": provenance(settings, simulation.inputs, counts)}


def _table(
    title: str, caption: str, frame: pl.DataFrame, shaded: bool = False, wide: bool = True
) -> Table | None:
    chances = [name for name in forms_of(frame) if shaded and name not in ("points", "error")]
    return table(
        title, caption, frame, forms_of(frame), page_rows=_ALL_ROWS, shaded=tuple(chances), wide=wide
    )


def _stages(simulation: Simulation) -> Table | None:
    frame = simulation.teams.with_columns(error=simulation.errors["champion"])
    caption = "Error is the title's Monte Carlo standard error. It leaves out the model's own."
    return _table("Chance of each stage", caption, frame, shaded=True)


def _tables(tables: pl.DataFrame) -> list[Table | None]:
    groups = tables.partition_by("group", as_dict=True, include_key=False)
    caption = "Expected points, and the chance of each position."
    return [
        _table(f"Group {name}" if len(groups) > 1 else name, caption, frame, True, len(groups) == 1)
        for (name,), frame in groups.items()
    ]


def _opponents(simulation: Simulation) -> Part | None:
    if simulation.ties.is_empty():
        return None
    asked = [simulation.opponents_of] if simulation.opponents_of else []
    panes = {}
    for team in dict.fromkeys([*asked, *simulation.teams["team"].head(FAVOURITES)]):
        frame = simulation.opponents(team).with_columns(pl.col("stage").str.replace_all("_", " "))
        caption = "The chance of each tie, and that chance if the team gets there."
        panes[team] = table(f"Opponents of {team}", caption, frame, forms_of(frame), shaded=("if_reached",))
    return tabs(panes)


def _title_chances(simulation: Simulation) -> Chart:
    teams = simulation.teams.head(MOST_BARS)
    series = {"Model": (teams["champion"], colour(0))}
    if simulation.outrights:
        priced = teams.join(simulation.outrights.prices, on="team", how="left", maintain_order="left")
        series |= {"Market": (priced["market_chance"], GREY)} if priced["market_chance"].count() else {}
    bars = [
        {
            "type": "bar",
            "name": name,
            "x": values(teams["team"]),
            "y": values(chances),
            "marker": {"color": ink},
        }
        for name, (chances, ink) in series.items()
    ]
    drawn = figure(bars, 320, xaxis={"type": "category"}, yaxis={"tickformat": ".0%", "hoverformat": ".2%"})
    return Chart("title", "Chance of the title", "The share of runs that each team won.", drawn, wide=True)


def _day_by_day(chances: pl.DataFrame, winner: str | None) -> Chart:
    teams = sorted(
        chances.partition_by("team"), key=lambda team: (team["team"][0] != winner, -team["champion"].sum())
    )
    traces = team_lines(teams, "as_of", "champion", MOST_LINES)
    axis = titled("Chance of the title", tickformat=".0%", hoverformat=".1%")
    caption = "Each day's simulation knows only the results up to that day."
    drawn = figure(traces, 360, legend={"tracegroupgap": 0}, yaxis=axis)
    return Chart("timeline", "Title chances", caption, drawn, wide=True)
