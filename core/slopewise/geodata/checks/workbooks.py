"""The size check that an XLSX workbook must pass before calamine loads it.

calamine checks the zip's sizes and checksums itself, and refuses a sheet of over 100 million cells. Below that, it
aborts the whole process when memory runs out, which a file of a few kilobytes can bring about: it allocates each
sheet as a full rectangle, and copies a shared text into every cell that shows it.
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from xml.parsers import expat

from xlsxwriter.utility import xl_col_to_name

from slopewise.geodata import limits
from slopewise.geodata.archives import open_zip
from slopewise.geodata.formats import external_reference_error, unreadable_file_error
from slopewise.geodata.limits import TRIM_TABLE_HINT, check_limit

_KIND = "an XLSX workbook"
_CELL = re.compile(r"([A-Za-z]*)(\d+)")


@lru_cache(maxsize=256)
def check_workbook_size(path: Path, name: str, version: str) -> None:
    """Refuse a workbook that would load as too many cells or too much text.

    `version` identifies the content, so that each version of a file is scanned only once.
    """
    scanner = _SheetScanner(name)
    with open_zip(path, _KIND) as archive:
        size = sum(member.file_size for member in archive.infolist())
        check_limit(limits.MAX_TEXT_BYTES, size, name, "bytes unpacked", TRIM_TABLE_HINT)
        for member in archive.infolist():
            with archive.open(member) as packed:
                content = packed.read(member.file_size)
            if (
                b"sheetData" in content
                or b"sst" in content[:2000]
                or "sharedstrings" in member.filename.lower()
            ):
                scanner.read(content)
    size = sum(scanner.text_lengths.get(text, 0) * uses for text, uses in scanner.text_uses.items())
    check_limit(limits.MAX_TEXT_BYTES, size, name, "bytes of text", TRIM_TABLE_HINT)


@dataclass
class _SheetScanner:
    """A count of the cells and shared texts in a workbook's XML, which keeps none of their values."""

    name: str
    text_lengths: dict[int, int] = field(default_factory=dict)
    text_uses: dict[int, int] = field(default_factory=dict)
    cells: int = 0  # of all the sheets so far

    def read(self, content: bytes) -> None:
        """Add one sheet, or the list of shared texts, to the counts."""
        self._row = self._column = self._height = self._width = 0
        self._is_shared = False
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.CharacterDataHandler = self._on_element, self._on_text
        parser.StartDoctypeDeclHandler = self._refuse_doctype
        try:
            parser.Parse(content, True)
        except (expat.ExpatError, LookupError) as error:
            raise unreadable_file_error(self.name, _KIND) from error
        self.cells += self._width * self._height
        things = f"cells, as far as column {xl_col_to_name(max(self._width - 1, 0))} and row {self._height}"
        check_limit(limits.MAX_TABLE_CELLS, self.cells, self.name, things, TRIM_TABLE_HINT)

    def _refuse_doctype(self, *_: object) -> None:
        raise external_reference_error(self.name)

    def _on_element(self, tag: str, attributes: dict[str, str]) -> None:
        """Track the position as calamine does: a cell with no address follows the one before it."""
        tag = tag.rpartition(":")[2]
        if tag == "c":
            self._column, self._is_shared = self._column + 1, attributes.get("t") == "s"
            if address := _CELL.fullmatch(attributes.get("r", "")):
                self._column, self._row = _column_number(address[1]), int(address[2])
        elif tag in ("v", "is", "f"):  # a cell that is only formatted takes no memory
            self._width, self._height = max(self._width, self._column), max(self._height, self._row)
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 1)), 0
        elif tag == "si":
            self.text_lengths[len(self.text_lengths)] = 0

    def _on_text(self, text: str) -> None:
        """Count a use of a shared text, or add to the length of the one that is being defined."""
        if self._is_shared and text.strip().isdecimal():
            self.text_uses[int(text)] = self.text_uses.get(int(text), 0) + 1
        elif self.text_lengths and not self._column:
            self.text_lengths[len(self.text_lengths) - 1] += len(text)


@lru_cache(maxsize=1 << 14)
def _column_number(letters: str) -> int:
    """Return the number of a column, counted from 1, given its letters.

    >>> _column_number("A"), _column_number("XFD")
    (1, 16384)
    """
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters.upper()[:9])))
