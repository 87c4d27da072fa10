import bz2
import gzip
import io
import shutil
import zipfile

import polars as pl
import pytest
import xlsxwriter

from odds_data import InputError, files, load
from tests.odds_data.samples import BETFAIR, OWN, reasons


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as sparse:
        sparse.truncate(files.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 2 GiB"):
        load(tmp_path / "huge.csv")


def test_a_stream_that_expands_without_bound(write):
    gigabyte = bz2.compress(bytes(1 << 24)) * 64
    with pytest.raises(InputError, match="200 times its size"):
        load(write("bomb.bz2", gigabyte))


def test_members_of_an_archive_share_one_allowance(write, monkeypatch):
    monkeypatch.setattr(files, "FREE_EXPANSION", 1 << 20)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for number in range(20):
            archive.writestr(f"{number}.gz", gzip.compress(bytes(1 << 19)))
    with pytest.raises(InputError, match="200 times its size"):
        load(write("many.zip", buffer.getvalue()))


def test_archives_nest_three_deep(write):
    data = gzip.compress(gzip.compress(gzip.compress(OWN.encode())))
    assert load(write("three.gz", data)).matches.height == 4
    with pytest.raises(InputError, match="nested over 3 deep"):
        load(write("four.gz", gzip.compress(data)))


def test_json_that_is_nested_too_deep(write):
    deep = "[" * 100_000 + "]" * 100_000
    with pytest.raises(InputError, match="nested over 200 deep"):
        load(write("deep.json", deep))
    stream = BETFAIR.replace("\n", f'\n{{"novel": {deep}}}\n', 1)
    assert reasons(load(write("stream", stream)))["unreadable line"] == 1


def test_a_date_at_the_end_of_the_calendar(write):
    with pytest.raises(InputError, match="years 1000 to 9000"):
        load(write("late.csv", "date,home,away\n9999-12-31,Ayr,Bury\n"))


def test_too_many_columns(write):
    with pytest.raises(InputError, match="limit of 5,000 columns"):
        load(write("wide.csv", ",".join(f"c{number}" for number in range(5001))))


def test_empty_cells_count_against_the_limit(write, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "date")
        sheet.write(1_000_000, 4000, "stray")
    pl.select(pl.repeat(None, 10**6, dtype=pl.Int8).alias(f"c{n}") for n in range(100)).write_parquet(
        tmp_path / "empty.parquet", row_group_size=10**6
    )
    blank = write("blank.csv", ",".join(f"c{number}" for number in range(4000)) + "\n" * 100_000)
    for path in (tmp_path / "far.xlsx", tmp_path / "empty.parquet", blank):
        with pytest.raises(InputError, match="cells for a file of its size"):
            load(path)


@pytest.mark.parametrize("together", ["folder", "folder.tar", "folder.zip"])
def test_many_compressed_files_are_all_read_and_a_bad_one_is_named(tmp_path, together):
    folder = tmp_path / "folder"
    folder.mkdir()

    def loaded():
        if "." in together:
            shutil.make_archive(folder, together.partition(".")[2], folder)
        return load(tmp_path / together)

    for month, pack in enumerate([bz2.compress, gzip.compress, bz2.compress, bytes, *[bz2.compress] * 4], 1):
        (folder / f"{month}").write_bytes(pack(f"date,home,away\n2024-0{month}-01,Ayr,Bury\n".encode()))
    assert loaded().matches["kickoff"].dt.month().to_list() == [*range(1, 9)]
    (folder / "6").write_bytes((folder / "6").read_bytes()[:-20])
    with pytest.raises(InputError, match="/6: the archive is damaged"):
        loaded()
    (folder / "6").write_bytes(bz2.compress(bytes(1 << 24)) * 64)
    with pytest.raises(InputError, match="200 times its size"):
        loaded()
