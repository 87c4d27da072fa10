"""When the prices or forecasts in a user's table were known."""

from collections.abc import Iterable

import polars as pl

from odds_data.dates import Instants, instants, stamps
from odds_data.errors import InputError
from odds_data.pairing import DATED_GAP
from odds_data.reading import Reading
from odds_data.sources.own_columns import Roles
from odds_data.table import Table

_ANY_DATE = ("date", "datetime", "dateutc", "utcdate", "day", "datum")
"""Headers that do not say what they are the date of."""
_STAMP = r"^\s*\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[T ]+\d\d?:\d\d"


def known_at(table: Table, roles: Roles, reading: Reading) -> pl.Series:
    clock = None if "kickoff" in roles else roles.get("kickoff_time")
    return stamps(table, roles["time"], clock, zone=reading.timezone, order=reading.date_order)


def settle_dates(table: Table, roles: Roles, reading: Reading, kickoffs: pl.Series) -> None:
    """Beside a match id, a `date` that is not the match's own says when the row was known.

    `kickoffs` has the kick-off of each row's match.
    """
    if "time" in roles:
        return
    if "kickoff" not in roles and "kickoff_time" in roles:
        raise InputError(
            f"{table.name}: column '{table.titles[roles['kickoff_time']]}' has times of day but no dates. "
            "Write them like 2024-06-14 19:00."
        )
    if roles.get("kickoff") in _ANY_DATE:
        stated, timed = _stated(table, roles, reading)
        differing = ((stated - kickoffs).abs() > DATED_GAP) | (timed & (stated != kickoffs))
        if 2 * differing.sum() >= max(kickoffs.count(), 1):
            roles["time"] = roles.pop("kickoff")


def on_other_days(table: Table, roles: Roles, reading: Reading, kickoffs: pl.Series) -> pl.Series:
    """The rows whose own kick-off shows that their id is from another numbering."""
    stated = _stated(table, roles, reading).time if "kickoff" in roles else kickoffs
    return ((stated - kickoffs).abs() > DATED_GAP).fill_null(False)


def _stated(table: Table, roles: Roles, reading: Reading) -> Instants:
    clock = roles.get("kickoff_time")
    return instants(table, roles["kickoff"], clock, zone=reading.timezone, order=reading.date_order)


def refuse_unread_zones(table: Table, roles: Roles, reading: Reading) -> None:
    """A column of zones may say where the times are from, or only where the ground is."""
    key, kickoffs = table.first("timezone", "tz"), table[roles["kickoff"]]
    if (
        key is None
        or reading.timezone
        or "utc" in roles["kickoff"]
        or getattr(kickoffs.dtype, "time_zone", None)
    ):
        return
    zones = set(table[key].cast(pl.String).drop_nulls().unique()) - {"", "UTC", "utc", "GMT", "Z"}
    if zones and not kickoffs.cast(pl.String).str.contains(r":\d\d.*(Z|[+-]\d\d:?\d\d)\s*$").all():
        raise InputError(
            f"{table.name}: column '{table.titles[key]}' names zones such as {min(zones)}, but the kick-offs "
            "name none. Say which zone they are in with --timezone (UTC too), or write each one's offset."
        )


def refuse_unread_stamps(table: Table, unread: Iterable[str]) -> None:
    """Prices with no time are the close, which would let in-play prices be bet before the match."""
    for key in unread:
        column, title = table[key], table.titles[key]
        written = column.dtype == pl.String and column.head(50).str.contains(_STAMP).any()
        if written or isinstance(column.dtype, pl.Datetime):
            raise InputError(
                f"{table.name}: the prices have no time, but column '{title}' holds times. If it says when "
                f'each was on offer, add --columns "time={title}". If not, delete it.'
            )
