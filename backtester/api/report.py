"""`report` and `reopen`: a result as a web page, and a saved one as it was."""

from os import PathLike
from pathlib import Path
from typing import Any

from backtester.reporting.html import page
from backtester.reporting.reopening import open_folder, unless_damaged
from backtester.reporting.saving import USUAL_PAGE, save_page


def reopen(folder: str | PathLike[str]) -> Any:
    """What `run`, `compare`, `sweep` or `simulate` returned, from the folder in which it was saved."""
    return open_folder(Path(folder))


def report(result: Any, html: str | PathLike[str] | None = None) -> Path:
    """Write a result, a list of runs or a saved folder as one offline page, and return the page's path.

    By default the page is `report.html`, in the saved folder or else in the current one.
    """
    if isinstance(result, str | PathLike):
        with unless_damaged(Path(result)):
            content, file = page(reopen(result)), Path(html or Path(result, USUAL_PAGE))
    else:
        content, file = page(result), Path(html or USUAL_PAGE)
    save_page(file, content)
    return file
