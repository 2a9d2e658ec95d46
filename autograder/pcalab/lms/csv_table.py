"""Reads a CSV file as an LMS exports it or a spreadsheet saves it, and writes one."""

import csv
import io
import re
from collections.abc import Iterator
from copy import replace
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pcalab.errors import UsageError
from pcalab.submission.files import MAX_FILE_BYTES, MB, ZIP_MAGIC
from pcalab.text import decode_with_encoding

BOM = "\ufeff"
XLS_MAGIC = b"\xd0\xcf\x11\xe0"
MAX_TITLE_ROWS = 20
NUMBER_PATTERN = re.compile(r"(\d+|\d{1,3}(?:[., ]\d{3})+(?=[.,]))(?:([.,])(\d+))?")

type Row = list[str]


class CsvText(NamedTuple):
    text: str
    has_bom: bool = False
    is_unicode: bool = True  # otherwise the encoding is a guess, which may garble non-ASCII cells


class Number(NamedTuple):
    value: float
    decimal_mark: str


@dataclass
class CsvTable:
    header: Row
    rows: list[Row]
    delimiter: str = ","
    has_bom: bool = False
    is_unicode: bool = True
    row_numbers: list[int] = field(default_factory=list)  # as a spreadsheet shows them

    @cached_property
    def titles(self) -> list[str]:
        return [cell.strip().casefold() for cell in self.header]

    def find_column(self, *titles: str) -> int | None:
        """Return the index of the first of `titles` that is in the header."""
        for title in map(str.casefold, titles):
            if title in self.titles:
                return self.titles.index(title)
        return None

    def get_cell(self, row: Row, *titles: str) -> str:
        column = self.find_column(*titles)
        return "" if column is None else row[column].strip()

    def is_exact(self, cell: str) -> bool:
        """Return whether `cell` is certain to have been decoded correctly."""
        return self.is_unicode or cell.isascii()

    def to_text(self) -> str:
        buffer = io.StringIO()
        csv.writer(buffer, delimiter=self.delimiter).writerows([self.header, *self.rows])
        return BOM + buffer.getvalue() if self.has_bom else buffer.getvalue()

    def pad_rows(self, file_name: str) -> CsvTable:
        """Return this table with every row as wide as the header."""
        width = len(self.header)
        for number, row in zip(self.row_numbers, self.rows, strict=True):
            if any(row[width:]):
                raise UsageError(f"{file_name}, row {number}: it has more cells than the header")
        return replace(self, rows=[row + [""] * (width - len(row)) for row in self.rows])


def read_csv_text(path: Path) -> CsvText:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_FILE_BYTES // MB} MB")
    data = path.read_bytes()
    if data.startswith((ZIP_MAGIC, XLS_MAGIC)):
        raise UsageError(f"{path} is a workbook: save it as CSV")
    text, encoding = decode_with_encoding(data)
    return CsvText(text, data.startswith(BOM.encode()), encoding.startswith(("utf", "ascii")))


def iter_possible_tables(source: CsvText) -> Iterator[CsvTable]:
    """Yield a table for each delimiter and each of the first rows as the header."""
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(source.text, newline=""), delimiter=delimiter)
        try:
            nonempty_rows = {n: row for n, row in enumerate(reader, 1) if "".join(row).strip()}
        except csv.Error:
            continue
        numbers, rows = list(nonempty_rows), list(nonempty_rows.values())
        for start, header in enumerate(rows[:MAX_TITLE_ROWS], 1):
            yield CsvTable(
                header, rows[start:], delimiter, source.has_bom, source.is_unicode, numbers[start:]
            )


def parse_number(cell: str) -> Number | None:
    """Return the unsigned number in `cell`, or None if there is none or it is ambiguous."""
    match = NUMBER_PATTERN.fullmatch(cell.strip())
    if not match:
        return None
    whole_part, decimal_mark, decimals = match.groups(default="")
    if len(whole_part) == 1 and len(decimals) == 3:  # 1,000 or 1.000
        return None
    return Number(float(re.sub(r"\D", "", whole_part) + "." + decimals), decimal_mark or ".")


def escape_formula(cell: str) -> str:
    """Prefix a cell that a spreadsheet would evaluate."""
    return f"'{cell}" if re.match(r"\s*[-=+@]|[\t\r]", cell) else cell


def remove_formula_escape(cell: str) -> str:
    return re.sub(r"^'(?=\s*[-=+@])", "", cell)
