"""Bets on the title, through the same prices policy, staking rules and account as match bets."""

import hashlib
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from backtester.evaluation.profit import profit_summary
from backtester.markets.margins import devig
from backtester.markets.payoffs import OUTRIGHT, Floats, Records, profit_per_stake
from backtester.models.forecast import Forecasts
from backtester.replay.account import CUTS, REFUSED, RESULT, Ledger, open_ledger
from backtester.replay.board import read_board
from backtester.replay.ledgers import bankroll_frame, money_columns, numbers
from backtester.replay.offered import Offered
from backtester.replay.planned_betting import Plan, follow_plan
from backtester.replay.policies import decision_policy
from backtester.replay.quotes import arrange
from backtester.replay.screen import LEAST_BOOK_SUM, REASONS, UNDER_ROUND
from backtester.replay.tally import Tally
from backtester.settings import Settings
from backtester.staking.arrays import MarketArrays
from backtester.staking.base import Rule, as_strategy, is_pure_rule
from backtester.tournaments.timeline import Title
from odds_data import Dataset, InputError, load_outrights
from odds_data.aliases import user_aliases
from odds_data.bookmakers import MAXIMUM, bookmaker_key, with_exchange_rates
from odds_data.errors import unknown_name
from odds_data.reading import Reading
from odds_data.schema import QUOTES, TIME
from odds_data.tape import microseconds
from odds_data.teams import spellings
from odds_data.title_markets import TITLE

FRAME_NAMES = ("outrights", "outright_bets", "bankroll", "set_aside")


@dataclass(frozen=True, eq=False)
class Outrights:
    prices: pl.DataFrame
    """One row a team: its fair price, the price on offer, the edge and the stake."""
    bets: pl.DataFrame
    bankroll: pl.DataFrame
    set_aside: pl.DataFrame

    def frames(self) -> dict[str, pl.DataFrame]:
        return dict(zip(FRAME_NAMES, (self.prices, self.bets, self.bankroll, self.set_aside), strict=True))


def title_prices(source: Any, teams: list[str], loading: Any) -> tuple[pl.DataFrame, dict[str, str]]:
    """The prices in the tournament's own spelling of teams, and the checksums of what was read."""
    reading, inputs = Reading.of(loading), dict[str, str]()
    prices = load_outrights(
        source,
        reading.odds_format,
        timezone=reading.timezone,
        date_order=reading.date_order,
        columns=reading.columns,
    )
    inputs["outright prices"] = hashlib.sha256(prices.write_csv().encode()).hexdigest()
    names = prices["team"].replace(dict(user_aliases(reading.aliases, inputs)))
    prices = prices.with_columns(team=names.replace(spellings(names.unique(), teams)))
    usual = {name: pl.lit(None, QUOTES[name]) for name in ("time", "side", "size", "commission")}
    usual["market"] = pl.lit(TITLE)
    prices = prices.with_columns(**{name: usual[name] for name in usual if name not in prices.columns})
    # A history of prices may list teams that failed to qualify. Undated ones are for another tournament.
    for team in prices.filter(pl.col("time").is_null(), ~pl.col("team").is_in(teams), market=TITLE)["team"]:
        raise InputError(f"Title prices: {unknown_name('team', team, teams)} Use --aliases for a spelling.")
    return with_exchange_rates(prices), inputs


def outright_rule(spec: Any) -> Rule:
    rule = as_strategy(spec)
    if (
        not is_pure_rule(rule)
        or not rule.uses_forecast
        or rule.needs_uncertainty()
        or getattr(rule, "by", None) == "variance"
        or rule.selections
        or rule.competitions
    ):
        raise InputError(
            f"The strategy {rule.spec} is made for matches. For outrights use kelly, kelly-best-edge, "
            "kelly-shrunk, flat or proportional, with any limits on edges and odds."
        )
    return rule


def bet_on_title(
    chances: pl.DataFrame,
    prices: pl.DataFrame,
    rule: Rule,
    settings: Settings,
    moment: datetime,
    last_result: datetime | None,
    title: Title | None,
) -> tuple[dict[str, Any], Outrights]:
    """Bet at `moment` on the teams of `chances`, and settle if there is a `title`. The summary comes first.

    `prices` are those of `title_prices`, each with a time. One from before the `last_result` that
    the simulation knows is never offered, since the bookmaker did not know that result.
    """
    teams, chance = chances["team"], chances["champion"].to_numpy()
    field = _as_matches(chances, prices.filter(pl.col("time") <= moment), moment, last_result, settings)
    now, everyone = microseconds(pl.Series([moment], dtype=TIME)), np.arange(len(teams))
    quotes, times = arrange(field), now.repeat(len(teams))
    policy = decision_policy(quotes, settings, rule.pricing(), draws=True)
    board = read_board(quotes, policy, settings.devig, everyone, 2 * times + 1, times)
    offered = Offered(board, Forecasts(np.column_stack([chance, 0 * chance, 1 - chance])))
    allowed, edges = offered.allowed(rule, field), offered.edges

    offers = board.offers.copy()
    offers["selection"], offers["market"], offers["match"] = board.offers["match"], OUTRIGHT, 0
    whole_book = len(offers) > 1 and chance[np.setdiff1d(everyone, offers["selection"])].sum() == 0
    fair = devig(offers["mean_price"], settings.devig) if whole_book else np.full(len(offers), np.nan)
    shown = [each[allowed] for each in (offers, edges, fair, board.fair[1])]
    ledger = _bet(shown, chance, rule, settings, now, _result(teams, title))

    priced = pl.DataFrame(
        {
            "team": teams.gather(offers["selection"].astype(int)),
            "market_chance": numbers(fair),
            "bookmaker": field.quotes["bookmaker"].gather(offers["quote"].astype(int)).cast(pl.String),
            "price": numbers(offers["price"]),
            "edge": edges,
        }
    )
    struck = ledger.bets[ledger.bets["state"] != REFUSED]
    taken = np.flatnonzero(allowed)[struck["offer"]]
    bets = priced[taken].select(
        pl.lit(moment, TIME).alias("placed"),
        pl.lit(title and title.time, TIME).alias("settled"),
        "bookmaker",
        market=pl.lit("outright"),
        selection="team",
        **money_columns(struck, offers[taken]),
        probability=pl.Series(chance[offers["selection"][taken]]),
        edge="edge",
    )
    champion = pl.col("champion")
    table = (
        chances.select("team", "champion", fair_price=pl.when(champion > 0).then(1 / champion))
        .join(priced, on="team", how="left")
        .join(bets.select("stake", team="selection"), on="team", how="left")
        .with_columns(pl.col("stake").fill_null(0.0))
        .sort("champion", "team", descending=[True, False])
    )
    tally = Tally(field)
    tally.quotes(board.marks, quotes.in_play)
    tally.matches("team with no price on offer", np.setdiff1d(np.flatnonzero(chance), offers["selection"]))
    for code in np.unique(ledger.bets["cut"][ledger.bets["cut"] > 0]):
        tally.matches(
            CUTS[code], ledger.offers["selection"][ledger.bets["offer"][ledger.bets["cut"] == code]]
        )
    summary = {"strategy": rule.spec, **profit_summary(ledger, settings.bankroll), "counts": tally.counts}
    return summary, Outrights(table, bets, bankroll_frame(ledger, settings.bankroll, now[0]), tally.frame())


def _as_matches(
    chances: pl.DataFrame,
    prices: pl.DataFrame,
    moment: datetime,
    last_result: datetime | None,
    settings: Settings,
) -> Dataset:
    """Each team as a match against the field, so that the usual rules choose among its quotes."""
    teams = chances["team"]
    lay = pl.col("side").eq_missing("lay")
    latest = (
        prices.filter(~lay, market=TITLE).sort("time", "price").unique(["bookmaker", "team"], keep="last")
    )
    is_whole = (
        pl.col("team")
        .filter(pl.col("price") > 1)
        .is_in(teams.filter(chances["champion"] > 0).implode())
        .sum()
        == (chances["champion"] > 0).sum()
    )
    books = latest.group_by("bookmaker").agg(under=is_whole & ((1 / pl.col("price")).sum() < LEAST_BOOK_SUM))
    under = [
        name
        for name, fails in books.iter_rows()
        if fails and settings.screen and bookmaker_key(name) != MAXIMUM
    ]
    reason = (
        pl.when(pl.col("market") != TITLE)
        .then(pl.lit("price of another market"))
        .when(~pl.col("team").is_in(teams.implode()))
        .then(pl.lit("price of a team that is not in the tournament"))
        .when(lay)
        .then(pl.lit("lay price"))
        .when(pl.col("time") <= pl.lit(last_result, TIME))
        .then(pl.lit("quote from before the latest result"))
        .when(pl.col("bookmaker").is_in(under))
        .then(pl.lit(REASONS[UNDER_ROUND]))
    )
    prices = prices.with_columns(reason=reason)
    matches = pl.DataFrame({"match_id": teams, "home": teams, "away": ""})
    # Kick-offs a second apart keep the teams in their order.
    later = moment + timedelta(days=1) + pl.duration(seconds=pl.int_range(pl.len()))
    quotes = prices.filter(pl.col("reason").is_null()).select(
        "time",
        "bookmaker",
        "price",
        "size",
        "commission",
        match=pl.col("team").cast(pl.Enum(teams)).to_physical(),
        selection=pl.lit("home"),
    )
    aside = prices.drop_nulls("reason").select(
        "reason", match_id="team", detail=pl.format("{} at {}", "bookmaker", "price")
    )
    return Dataset.build(matches.with_columns(kickoff=later), quotes, set_aside=aside, name="outrights")


def _result(teams: pl.Series, title: Title | None) -> Records:
    result = np.zeros(1 if title else 0, dtype=RESULT)
    if title:
        result["time"] = microseconds(pl.Series([title.time], dtype=TIME))
        result["home_score"] = teams.index_of(title.team)
    return result


def _bet(
    shown: list[Records], chance: Floats, rule: Rule, settings: Settings, now: Any, result: Records
) -> Ledger:
    """Size the field as one market, whose states are the possible winners, and run the account through."""
    (offers, edges, fair, sharp), states = shown, np.flatnonzero(chance)
    wins = states[:, None] == offers["selection"]
    profits = np.where(
        wins, [profit_per_stake(each, 1.0, each["commission"]) for each in offers], -offers["risk"]
    )
    unit = getattr(rule, rule.scaled_by) * (1.0 if rule.basis == "amount" else settings.bankroll)
    weights = np.zeros(len(offers))
    if unit > 0 and len(offers):
        caps = np.minimum(offers["size"], settings.max_stake or np.inf) / unit
        market = MarketArrays(
            offers,
            edges,
            caps,
            fair,
            sharp,
            chance[states],
            np.where(wins, 1.0, -1.0),
            profits,
            np.nan,
            np.nan,
        )
        rule.kernel(not (np.isfinite(caps).any() or offers["commission"].any()))(
            rule.numbers(), market, weights
        )
    orders = np.flatnonzero(weights)
    first = np.zeros(len(orders), dtype=np.int64)
    ledger = open_ledger(settings, offers, result, 1, len(orders))
    follow_plan(ledger, Plan(orders, first, weights[orders], first + now, first), rule)
    return ledger
