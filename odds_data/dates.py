"""Columns of a table as instants in UTC, however their dates and times are spelt."""

from datetime import timedelta
from typing import NamedTuple

import polars as pl

from odds_data.cells import as_text, by_value, is_blank
from odds_data.errors import InputError
from odds_data.part import SOURCE
from odds_data.schema import TIME
from odds_data.table import Table
from odds_data.timing import JUST_BEFORE, noon_utc

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? *)?"
    rf"(?<a>\d{{1,4}}|{_MONTH})(?:st|nd|rd|th)?[-/., ]+(?<b>\d\d?|{_MONTH})(?:st|nd|rd|th)?[-/., ]+"
    r"(?<c>\d{4}|\d\d?)(?:(?:t|,? +(?:at )?)(?<clock>.+))?$"
)
_CLOCK = (
    r"^(?<hour>\d\d?)(?:[:.h]?(?<minute>\d\d)(?::?(?<second>\d\d(?:[.,]\d+)?))?)? *"
    r"(?:(?<half>[ap])\.?m\.?)? *"
    r"(?<utc>z|utc|gmt)? *(?:(?<sign>[+-])(?<hours>\d\d?)(?::?(?<minutes>\d\d))?)?$"
)
_DIGITS_ONLY = r"^\s*((?:19|20)\d\d[01]\d[0-3]\d)(\d{4}|\d{6})\s*$"
_CONVERTED = r"^\d{4}-([0-9]{2})-([0-9]{2}) \d\d:\d\d:\d\d$"
"""A date cell, as a workbook or a frame gives it among text."""
_ISO_FORMATS = {
    19: ("%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S"),
    16: ("%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M"),
    10: ("%Y-%m-%d",),
    20: ("%Y-%m-%dT%H:%M:%SZ",),
    25: ("%Y-%m-%dT%H:%M:%S+00:00", "%Y-%m-%d %H:%M:%S+00:00"),
    27: ("%Y-%m-%dT%H:%M:%S%.6fZ",),
    31: ("%Y-%m-%dT%H:%M:%S%.6f+0000",),
}
_NAIVE = pl.Datetime("us")
_MINUTE = 60_000_000
_DAY = 1440 * _MINUTE
_SPREADSHEET_EPOCH = 25569
_DATE_CURE = "Write it like 2024-06-14, 2024-06-14 19:00 or 2024-06-14 21:00+02:00."


class Instants(NamedTuple):
    time: pl.Series
    """In UTC; noon where there is only a date."""
    timed: pl.Series


def instants(
    table: Table,
    key: str | None,
    clock_key: str | None = None,
    *,
    zone: str | None = None,
    order: str | None = None,
    usual_order: str | None = None,
) -> Instants:
    """Read a date column, with or without times. `usual_order` settles dates that fit either order."""
    frame = _parsed(table, key, order, usual_order)
    if _all_midnight(frame):
        frame = frame.with_columns(timed=False)
    if clock_key is not None:
        frame = _with_clock(frame, table, clock_key)
    return Instants(_in_utc(frame, _zone_of(zone, key, clock_key), noon_utc(pl.col("local"))), frame["timed"])


def stamps(
    table: Table,
    key: str | None,
    clock_key: str | None = None,
    *,
    zone: str | None = None,
    order: str | None = None,
) -> pl.Series:
    """When facts became known. One with only a date is not known until that day is over."""
    end_of_day = pl.col("local") + (timedelta(days=1) - JUST_BEFORE)
    frame = _parsed(table, key, order, None)
    if (table.from_workbook or table[key].dtype == pl.Datetime) and _all_midnight(frame):
        frame = frame.with_columns(timed=False)
    if clock_key is not None:
        frame = _with_clock(frame, table, clock_key)
    if not frame["timed"].all():
        frame = frame.with_columns(local=pl.when("timed").then("local").otherwise(end_of_day), timed=True)
    return _in_utc(frame, _zone_of(zone, key, clock_key), end_of_day)


def _zone_of(zone: str | None, *keys: str | None) -> str | None:
    """A header such as `kickoff_utc` names its own zone."""
    return None if any(key and (key.startswith("utc") or key.endswith("utc")) for key in keys) else zone


def _all_midnight(frame: pl.DataFrame) -> bool:
    """Spreadsheets and pandas write a plain date as midnight."""
    ticks = frame["local"].to_physical()
    return not (frame["offset"].count() or (ticks.head(100) % _DAY).max() or (ticks % _DAY).max())


def _parsed(table: Table, key: str | None, order: str | None, usual_order: str | None) -> pl.DataFrame:
    local, timed, offset = _typed(table, key) or _iso(table, key) or _written(table, key, order, usual_order)
    return pl.DataFrame({"local": local}).with_columns(timed=timed, offset=offset)


def _in_utc(frame: pl.DataFrame, zone: str | None, untimed: pl.Expr) -> pl.Series:
    moment, shift = pl.col("local"), pl.col("offset")
    time = moment.dt.replace_time_zone("UTC")
    if zone or frame["offset"].abs().max():
        # A clock change leaves one hour twice and skips another; neither may lose the match.
        zoned = [
            (moment + pl.duration(hours=hours))
            .dt.replace_time_zone(zone or "UTC", ambiguous="earliest", non_existent="null")
            .dt.convert_time_zone("UTC")
            for hours in (0, 1)
        ]
        time = pl.coalesce(time - pl.duration(minutes=shift), *zoned)
    if not frame["timed"].all():
        time = pl.when("timed").then(time).otherwise(untimed)
    return frame.select(time.cast(TIME)).to_series()


_Parsed = tuple[pl.Series, pl.Series | pl.Expr, pl.Series | pl.Expr]
"""The local time, whether it has a time of day, and its stated minutes ahead of UTC."""


def _stated(local: pl.Series, timed: bool, utc: bool) -> _Parsed:
    return local, pl.lit(timed), pl.lit(0 if utc else None, pl.Int16)


def _typed(table: Table, key: str | None) -> _Parsed | None:
    column = table[key]
    if isinstance(column.dtype, pl.Datetime):
        return _stated(column.cast(_NAIVE), True, utc=column.dtype.time_zone is not None)
    return _stated(column.cast(_NAIVE), False, utc=False) if column.dtype == pl.Date else None


def _iso(table: Table, key: str | None) -> _Parsed | None:
    text = as_text(table, key)
    width = len(text[0] or "") if len(text) else 0
    for form in _ISO_FORMATS.get(width, ()):
        if text[0][4] == "-" and text.head(1).str.strptime(_NAIVE, form, strict=False)[0]:
            local = text.str.strptime(_NAIVE, form, strict=False)
            if local.null_count() == text.null_count() and text.str.len_bytes().min() == width:
                return _stated(local, timed=width > 10, utc=width > 19)
    return None


def _written(table: Table, key: str | None, order: str | None, usual_order: str | None) -> _Parsed:
    text = as_text(table, key)
    values = text.unique().drop_nulls()
    if order is None and usual_order is None and _may_be_year_first(values):
        raise InputError(
            f"{table.name}: dates such as '{text.drop_nulls()[0]}' are ambiguous, since the year may come "
            "first. Add --date-order year-first, day-first or month-first."
        )
    if values.str.contains(_CONVERTED).any():
        _refuse_half_converted(table, text)
    distinct = _parse_dates(values, order)
    rows = text.rename("text").to_frame().join(distinct, on="text", how="left", maintain_order="left")
    day_first, month_first = pl.col("dmy"), pl.col("mdy")
    if order is None and (rows["dmy"].ne_missing(rows["mdy"])).any():
        # Each file is read in the order that fits more of its dates.
        lead = (day_first.count().cast(pl.Int64) - month_first.count()).over(SOURCE)
        rows = rows.with_columns(table.frame[SOURCE]).with_columns(lead=lead)
        doubtful = rows.select(pl.arg_where((pl.col("lead") == 0) & day_first.ne_missing(month_first)))
        if doubtful.height and not usual_order:
            position = doubtful.item(0, 0)
            raise InputError(
                f"{table.where(position)}: the date '{text[position]}' is ambiguous, and the file does not "
                "show whether the day or the month comes first. "
                "Add --date-order day-first or --date-order month-first."
            )
        by_month = pl.col("lead") <= 0 if usual_order == "mdy" else pl.col("lead") < 0
        day = pl.when(by_month).then(month_first).otherwise(day_first)
    else:
        day = month_first if order == "mdy" else day_first
    local = rows.select(day + pl.col("clock").fill_null(0).cast(pl.Duration("us"))).to_series()
    if local.null_count() > text.null_count():
        table.reject(local.is_null() & ~is_blank(text), key, "date", _DATE_CURE)
    return local, rows["clock"].is_not_null(), rows["offset"]


def _refuse_half_converted(table: Table, text: pl.Series) -> None:
    """A spreadsheet of the other date order turns 03/02 into the wrong date, and leaves 17/02 as text."""
    month, day, a, b = (
        pl.col("text").str.extract(pattern, part).cast(pl.Int32)
        for pattern in (_CONVERTED, r"^([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]\d\d")
        for part in (1, 2)
    )
    halved = (day.max() <= 12) & (pl.max_horizontal(a, b).min() > 12)
    turned = table.rows(text=text).select(halved.over(SOURCE) & (day != month)).to_series()
    for at in turned.arg_true()[:1]:
        raise InputError(
            f"{table.where(at)}: the date {text[at][:10]} may have its day and month swapped, since only the "
            "dates that fit both orders were converted from text. Use the original file, or write all alike."
        )


def _may_be_year_first(values: pl.Series) -> bool:
    """`24-03-02` and its like, where the last number varies as a day does and the first as a year."""
    pattern = r"^\s*(\d\d)[-/.](?:0\d|1[012])[-/.](0[1-9]|[12]\d|3[01])(?:$|[T ])"
    if not values.head(1).str.contains(pattern).any():
        return False
    first, last = values.str.extract_groups(pattern).struct.unnest()
    return not first.has_nulls() and last.n_unique() > 2 * first.n_unique()


def _parse_dates(text: pl.Series, order: str | None) -> pl.DataFrame:
    """Each text as a day read day-first and month-first, a time of day and an offset."""
    plain = pl.col("text").str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars(" '")
    # 202403021500 is also a day of 1976 in milliseconds, so the rest of the column decides.
    if text.str.contains(_DIGITS_ONLY).sum() * 2 > len(text):
        plain = plain.str.replace(_DIGITS_ONLY, "$1 $2")
    plain = plain.str.replace(r"^((?:18|19|20)\d\d)(\d\d)(\d\d)($|[t ])", "$1-$2-$3$4")
    frame = (
        text.rename("text")
        .to_frame()
        .with_columns(parts=plain.str.extract_groups(_DATE), number=plain.cast(pl.Float64, strict=False))
        .unnest("parts")
    )
    a, b, c, number = pl.col("a"), pl.col("b"), pl.col("c"), pl.col("number")
    year_first = a.str.contains(r"^\d{4}$") | pl.lit(order == "ymd")
    named_first, named_second = a.str.contains("^[a-z]"), b.str.contains("^[a-z]")
    # Numbers are spreadsheet days, or seconds or milliseconds since 1970.
    ticks = (
        pl.when(number.is_between(10_000, 80_000))
        .then(((number - _SPREADSHEET_EPOCH) * 86_400).round() * 1e6)
        .when(number.is_between(1e8, 5e9))
        .then(number * 1e6)
        .when(number.is_between(1e11, 5e12))
        .then(number * 1e3)
        .cast(pl.Int64)
    )
    clock = _clock(frame["clock"])
    readable = pl.col("clock").is_null() | pl.lit(clock["clock"]).is_not_null()

    def day(month_first: pl.Expr) -> pl.Expr:
        written = (
            pl.when(year_first)
            .then(_day(a, b, c))
            .when(month_first)
            .then(_day(c, a, b))
            .otherwise(_day(c, b, a))
        )
        return pl.when(readable).then(pl.coalesce(written, (ticks - ticks % _DAY).cast(_NAIVE)))

    return frame.select(
        "text",
        dmy=day(named_first),
        mdy=day(~named_second),
        clock=pl.coalesce(
            pl.lit(clock["clock"]), pl.when((number >= 1e8) | (number % 1 != 0)).then(ticks % _DAY)
        ),
        offset=pl.coalesce(pl.lit(clock["offset"]), pl.when(number >= 1e8).then(0)),
    )


def _day(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    full = year.cast(pl.Int32, strict=False)
    full = (
        pl.when(year.str.len_bytes() == 2)
        .then(full + pl.when(full < 60).then(2000).otherwise(1900))
        .otherwise(full)
    )
    numbered = month.str.head(3).replace(_MONTHS, [str(number) for number in range(1, 13)])
    written = pl.format("{}-{}-{}", pl.when(full.is_between(1800, 9000)).then(full), numbered, day)
    return written.str.strptime(pl.Date, "%Y-%m-%d", strict=False).cast(_NAIVE)


def _clock(text: pl.Series) -> pl.DataFrame:
    """Microseconds after midnight, and the stated minutes ahead of UTC."""
    parts = text.str.extract_groups(_CLOCK).struct.unnest()
    hour, minute, hours, minutes = (
        pl.col(name).cast(pl.Int64, strict=False) for name in ("hour", "minute", "hours", "minutes")
    )
    second = pl.col("second").str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
    half = pl.col("half")
    valid = pl.when(half.is_null()).then((hour < 24) & minute.is_not_null()).otherwise(hour <= 12)
    valid &= (minute.fill_null(0) < 60) & (second < 61) & (hours.fill_null(0) <= 14)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + (half == "p") * 12)
    ahead = (hours * 60 + minutes.fill_null(0)) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    return parts.select(
        clock=pl.when(valid).then(
            (hour * 60 + minute.fill_null(0)) * _MINUTE + (second * 1e6).round().cast(pl.Int64)
        ),
        offset=pl.coalesce(ahead, pl.when(pl.col("utc").is_not_null()).then(0)),
    )


def _with_clock(frame: pl.DataFrame, table: Table, key: str) -> pl.DataFrame:
    def parse(values: pl.Series) -> pl.Series:
        # A workbook gives a time of day with a dummy date.
        plain = values.str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars()
        return _clock(plain.str.replace(r"^(1899|1900|1904|1970)-\d\d-\d\d[ t]", "")).to_struct()

    text = as_text(table, key)
    if text.count() == 0:
        return frame
    clock, offset = by_value(text, parse).struct.unnest().get_columns()
    if clock.null_count() > text.null_count():
        unknown = is_blank(text) | text.str.contains("(?i)^tb[acd]$")
        table.reject(clock.is_null() & ~unknown, key, "time of day", "Write it like 19:45.")
    own = frame["local"].to_physical() % _DAY
    if own.max() and not table.forgiving:
        cure = "The date beside it has another time of day. Keep one, or write each with its date."
        table.reject((own != 0) & (own // _MINUTE != clock // _MINUTE), key, "time of day", cure)
    on_the_day = pl.col("local").dt.truncate("1d") + pl.lit(clock).cast(pl.Duration("us"))
    return frame.with_columns(
        local=pl.coalesce(on_the_day, "local"),
        timed=pl.lit(clock).is_not_null() | pl.col("timed"),
        offset=pl.coalesce(pl.lit(offset), "offset"),
    )
