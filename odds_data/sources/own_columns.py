"""Which column of a user's table is which of ours."""

from collections.abc import Iterable
from difflib import get_close_matches

import polars as pl

from odds_data import cells
from odds_data.errors import InputError, UnrecognisedError, unknown_name
from odds_data.reading import Reading
from odds_data.schema import OUTCOMES
from odds_data.table import Table, header_key


def _sided(role: str, spellings: str) -> dict[str, str]:
    """`{s}` is the side, `{i}` its initial, `{n}` its number and `{ab}` its letter."""
    sides = (("home", "h", 1, "a"), ("away", "a", 2, "b"))
    return {role.format(s=s): spellings.format(s=s, i=i, n=n, ab=ab) for s, i, n, ab in sides}


SPELLINGS = {
    "match_id": "gameid eventid fixtureid id",
    "kickoff": "kickoffutc kickofftime kickoffdate datetime dateutc utcdate commencetime starttime start "
    "matchtime date matchdate gamedate eventdate gameday startdate day datum",
    "kickoff_time": "",
    **_sided(
        "{s}",
        "{s}team {s}teamname team{s} {s}name {s}side {s}player team{n} player{n} team{i} team{ab} player{ab}",
    ),
    **_sided(
        "{s}_score",
        "{s}goals {s}teamscore {s}teamgoals score{s} goals{s} ft{i}g {i}g ft{s} {s}ft fulltime{s}goals "
        "{s}points {s}pts score{n} goals{n} team{n}score {i}score {i}goals",
    ),
    "fixture": "match event eventname game",
    "score": "ft fulltime finalscore ftscore",
    "outcome": "result ftr res winner",
    "advances": "advanced whoadvanced whoadvances qualifies qualified toqualify tiewinner",
    "competition": "league tournament division div comp",
    "season": "",
    "stage": "",
    "neutral": "neutralvenue neutralsite neutralground isneutral",
    "status": "matchstatus",
    **_sided(
        "{s}_odds",
        "odds{s} {s}odd odd{s} odds{i} odd{i} {i}odds {s}price price{s} {s}winodds {s}teamodds odds{n} "
        "odd{n} {s}moneyline moneyline{s} {s}ml ml{s} {n}",
    ),
    "draw_odds": "oddsdraw drawodd odddraw oddsd oddd dodds drawprice pricedraw oddsx oddx tieodds "
    "drawmoneyline drawml x",
    "over_odds": "oddsover overprice",
    "under_odds": "oddsunder underprice",
    "total_line": "totalsline overunderline ouline goalline",
    **_sided("handicap_{s}_odds", "ah{s}odds ah{s} {s}spreadodds spread{s}odds {s}handicapodds"),
    "handicap_line": "ahline homehandicap homespread handicap",
    "time": "timestamp quotetime oddstime snapshottime forecasttime lastupdate updatedat scrapedat "
    "capturedat collectedat createdat asof ts timeutc timestamputc recordedat fetchedat observedat "
    "madeat predictedat generatedat publishedat predictiontime forecastdate predictiondate",
    "bookmaker": "book bookie sportsbook bookmakername bookmakerkey provider operator",
    "selection": "pick runner outcomename",
    "price": "odds decimalodds oddsdecimal americanodds",
    "market": "markettype marketname marketkey bettype",
    "line": "point hcp",
    "side": "backlay",
    "size": "available liquidity maxstake",
    **_sided("p_{s}", "prob{s} {s}prob {s}probability probability{s} {s}winprob p{s}win prob{n} p{n} p{i}"),
    "p_draw": "probdraw drawprob drawprobability probabilitydraw probtie ptie probx px pd",
    **dict.fromkeys(("result_time", "snapshot", "timed", "in_scope", "extra_time_possible"), ""),
    **dict.fromkeys(("score_unchecked", "timing", "commission", "suspect"), ""),
}
"""For each of our columns, the other headers that mean it, likeliest first."""
SPELLINGS["away"] += " visitor visitors visitorteam roadteam"
_VERSUS = r"(?i)^(?<home>.+?)\s+(?:v|vs\.?|-|\u2013)\s+(?<away>.+)$"
_OTHER_USES = "Forecasts go after --forecasts, and title prices after simulate --outrights."
_LONG_ONLY = ("price", "selection", "market", "line", "side", "size", "timing", "suspect")
_DATE = r"\d{4}|\d[-/. ]\w+[-/. ]\d"
_CLOCK = r"(?i)^\s*(1899-12-3\d )?\d\d?([:.h]\d\d|\s*[ap]m)[\d:.]*\s*[a-z.]*\s*([+-][\d:]+)?\s*$"


def spellings_of(role: str) -> list[str]:
    return [header_key(role), *SPELLINGS[role].split()]


def mapped_columns(table: Table, reading: Reading) -> dict[str, str]:
    """The keys of the table's columns that `--columns` names, by role."""
    roles, mapped = {header_key(role): role for role in SPELLINGS}, {}
    for ours, theirs in reading.columns.items():
        # A pair may be written either way round.
        for role, key in ((header_key(ours), header_key(theirs)), (header_key(theirs), header_key(ours))):
            if role in roles and table.has(key):
                mapped[roles[role]] = key
                break
        else:
            if header_key(ours) not in roles and header_key(theirs) not in roles:
                raise unknown_name("column", ours, SPELLINGS)
    return mapped


class Roles(dict[str, str]):
    """The key of the table's column for each of ours that it has."""

    def __init__(self, table: Table, reading: Reading, *, of_forecasts: bool = False) -> None:
        super().__init__(mapped_columns(table, reading))
        self._table = table
        self._take_outcome_columns()
        declared = {header_key(name) for name in reading.features}
        free = [key for key in table.titles if key not in self.values()]
        clocks = [key for key in free if key in _clock_headers() and _is_clock(table[key])]
        if clocks and "kickoff_time" not in self:
            self["kickoff_time"] = clocks[0]
        for role, others in SPELLINGS.items():
            keys = (header_key(role), *(key for key in others.split() if key not in declared))
            key = next((key for key in keys if key in free and key not in (*clocks, *self.values())), None)
            if key and role not in self and role != "kickoff_time":
                self[role] = key
        if self.get("away_odds") == "oddsa" and table.has("oddsb") and "home_odds" not in self:
            self.update(home_odds="oddsa", away_odds="oddsb")
        if table.has("scorea", "scoreb") and "home_score" not in self:
            self.update(home_score="scorea", away_score="scoreb")
        if of_forecasts and table.has("homewin", "awaywin") and "p_home" not in self:
            self.update(p_home="homewin", p_away="awaywin")
            self.update({"p_draw": "draw"} if table.has("draw") else {})
        self._resolve(of_forecasts)
        self._find_sides()
        table.refuse_repeated(self.values())

    def _take_outcome_columns(self) -> None:
        """Numbers under `home`, `draw` and `away` are prices or probabilities, and no teams."""
        table = self._table
        if not table.has(*OUTCOMES) or set(OUTCOMES) & set(self.values()):
            return
        columns = [cells.inferred(table, side) for side in OUTCOMES]
        numeric = all(column.dtype.is_numeric() for column in columns)
        if numeric and any((column % 1 != 0).any() for column in columns):
            role = "{}_odds" if (columns[0].abs() > 1).any() else "p_{}"
            for side in OUTCOMES:
                self.setdefault(role.format(side), side)

    def _resolve(self, of_forecasts: bool) -> None:
        """Some headers mean one thing in a table of quotes and another in a table of matches."""
        if "price" in self and "selection" not in self:
            stand_in = next((role for role in ("outcome", "side") if self.get(role) == role), None)
            if stand_in:
                self["selection"] = self.pop(stand_in)
        if not self.is_long:
            for role in _LONG_ONLY:
                self.pop(role, None)
        elif "line" not in self and (line := self.pop("handicap_line", None) or self.pop("total_line", None)):
            self["line"] = line
        if (
            "kickoff" not in self
            and "time" in self
            and "home" in self
            and not (of_forecasts or self._is_odds())
        ):
            self["kickoff"] = self.pop("time")
        if "snapshot" in self and "time" not in self and self._snapshot_dates_rows(of_forecasts):
            self["time"] = self.pop("snapshot")
        # Beside a score, points may be those of the league table.
        points = self.get("home_score", "").endswith(("points", "pts"))
        if points and cells.as_text(self._table, self.get("score")).str.contains(r"\d\s*[-:–]\s*\d").any():
            del self["home_score"]
            self.pop("away_score", None)
        if "home_score" in self:
            self.pop("score", None)

    def _snapshot_dates_rows(self, of_forecasts: bool) -> bool:
        """Whether `snapshot` says when each row was known, and is neither the match's own nor a label."""
        beside_rows = of_forecasts or (self.is_long and "timing" not in self)
        # A table with `timed` was made from a dataset's matches.
        if "timed" in self or ("home" in self and not beside_rows):
            return False
        return cells.as_text(self._table, self["snapshot"]).str.contains(_DATE).any()

    def _is_odds(self) -> bool:
        """Whether a row is a quote, so that its `time` is not the kick-off."""
        if self.is_long:
            return True
        if "match_id" not in self or any(role in self for role in ("home_score", "score", "outcome")):
            return False
        return (
            "bookmaker" in self
            or cells.identifiers(self._table, self["match_id"]).drop_nulls().is_duplicated().any()
        )

    def _find_sides(self) -> None:
        table, key = self._table, self.pop("fixture", None)
        if "home" in self and self["home"].startswith(("winn", "los")):
            raise InputError(
                f"{table.name}: with '{table.titles[self['home']]}' as the home side, the order of the sides "
                "gives the result away. List them alphabetically, and add a column that names the winner."
            )
        if key and "home" not in self and "away" not in self and table[key].dtype == pl.String:
            sides = table[key].str.extract_groups(_VERSUS).struct.unnest()
            if 2 * sides["home"].count() > table[key].count():
                # A cell that names one side only is then reported as lacking the other.
                table.frame = table.frame.with_columns(sides["home"].fill_null(table[key]), sides["away"])
                table.titles |= dict.fromkeys(("home", "away"), table.titles.pop(key))
                self.update(home="home", away="away")

    @property
    def is_long(self) -> bool:
        return "price" in self and "selection" in self

    def unread(self, *others: str) -> list[str]:
        """The keys of the columns that hold something, and are neither ours nor among `others`."""
        table, read = self._table, {*self.values(), *others}
        return [
            key for key, title in table.titles.items() if title and key not in read and table[key].count()
        ]

    def require(self, roles: Iterable[str], *, recognised: bool = True) -> None:
        missing = [role for role in roles if role not in self]
        if not missing:
            return
        titles = [title for key, title in self._table.titles.items() if title]
        spare = [title for title in titles if header_key(title) not in self.values()]
        likely = get_close_matches(missing[0], spare, n=1, cutoff=0.6) or ["YOUR_COLUMN"]
        message = (
            f"{self._table.name}: missing column {', '.join(missing)}. "
            f"It has: {', '.join(titles[:30])[:400]}. "
            f'Rename a column, or add --columns "{missing[0]}={likely[0]}".'
        )
        raise InputError(message) if recognised else UnrecognisedError(f"{message} {_OTHER_USES}")


def _clock_headers() -> list[str]:
    return ["time", "ko", "hour", "gametime", "timeutc", *spellings_of("kickoff")]


def _is_clock(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return column.dtype == pl.Time
    sample = column.drop_nulls().head(50)
    return sample.str.contains(_CLOCK).sum() * 2 > len(sample) and not sample.str.contains(r"\.\d\d\.").any()
