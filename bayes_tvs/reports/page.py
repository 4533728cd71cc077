"""What a report is made of. Each kind of result has a module here that turns it into sections."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Table:
    """A table with a caption. Column names are shown as they are; long tables are cut at ``most_rows``."""

    caption: str
    frame: pd.DataFrame
    most_rows: int = 200


@dataclass(frozen=True)
class Figure:
    """A plot, saved as ``figures/<name>.svg`` with its data in ``figures/<name>.csv``.

    ``draw`` returns Matplotlib axes or a figure. ``name`` is ours and never holds a user's text.
    """

    name: str
    caption: str
    draw: Callable[[], Any]
    data: pd.DataFrame


@dataclass(frozen=True)
class Chooser:
    """Precomputed read-outs, one shown at a time: picked with a slider, or from a list if ``slide`` is off.

    ``frame`` holds text. Rows that share a value in its first column are shown together.
    """

    label: str
    frame: pd.DataFrame
    start: str | None = None
    slide: bool = True


@dataclass(frozen=True)
class Section:
    """A heading and its blocks. A string is a paragraph of plain text."""

    heading: str
    blocks: Sequence[str | Table | Figure | Chooser]
