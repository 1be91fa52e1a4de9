"""Measuring a workbook before it is loaded: its reader ends the whole process when memory runs out."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from xml.parsers import expat

from slopewise.geodata import limits
from slopewise.geodata.archives import open_zip
from slopewise.geodata.formats import external_reference_error, unreadable_file_error
from slopewise.geodata.limits import TRIM_TABLE_HINT, check_limit

_KIND = "an XLSX workbook"
_CELL = re.compile(r"([A-Za-z]*)(\d+)")


@lru_cache(maxsize=256)
def check_workbook_size(path: Path, name: str, version: str) -> None:
    """A sheet is loaded as a full rectangle, with a copy of a shared text for every cell that shows it."""
    measure = _Measure(name)
    with open_zip(path, _KIND) as archive:
        size = sum(member.file_size for member in archive.infolist())
        check_limit(limits.MAX_TEXT_BYTES, size, name, "bytes unpacked", TRIM_TABLE_HINT)
        for member in archive.infolist():
            member.file_size += 1  # zipfile stops at the stated size, but the workbook's reader does not
            with archive.open(member) as packed:
                content = packed.read(member.file_size)
            if len(content) == member.file_size:
                raise unreadable_file_error(name, _KIND)
            if (
                b"sheetData" in content
                or b"sst" in content[:2000]
                or "sharedstrings" in member.filename.lower()
            ):
                measure.read(content)
    size = sum(measure.text_lengths.get(text, 0) * uses for text, uses in measure.text_uses.items())
    check_limit(limits.MAX_TEXT_BYTES, size, name, "bytes of text", TRIM_TABLE_HINT)


@dataclass
class _Measure:
    """Follows the cells as the reader does: one with no address comes after the one before."""

    name: str
    text_lengths: dict[int, int] = field(default_factory=dict)
    text_uses: dict[int, int] = field(default_factory=dict)
    cells: int = 0  # of all the sheets so far

    def read(self, content: bytes) -> None:
        self._row = self._column = self._height = self._width = 0
        self._is_shared = False
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.CharacterDataHandler = self._start, self._text
        parser.StartDoctypeDeclHandler = self._refuse
        try:
            parser.Parse(content, True)
        except (expat.ExpatError, LookupError) as error:
            raise unreadable_file_error(self.name, _KIND) from error
        self.cells += self._width * self._height
        things = f"cells, as far as column {_letters(self._width)} and row {self._height}"
        check_limit(limits.MAX_TABLE_CELLS, self.cells, self.name, things, TRIM_TABLE_HINT)

    def _refuse(self, *_: object) -> None:
        raise external_reference_error(self.name)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "c":
            self._column, self._is_shared = self._column + 1, attributes.get("t") == "s"
            if found := _CELL.fullmatch(attributes.get("r", "")):
                self._column, self._row = _column_number(found[1]), int(found[2])
        elif tag in ("v", "is", "f"):  # a cell that is only formatted takes no room
            self._width, self._height = max(self._width, self._column), max(self._height, self._row)
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 1)), 0
        elif tag == "si":
            self.text_lengths[len(self.text_lengths)] = 0
        elif tag in ("sst", "mergeCells"):
            stated = int(attributes.get("uniqueCount" if tag == "sst" else "count", 0))
            check_limit(limits.MAX_TABLE_CELLS, stated, self.name, "texts or merged cells", TRIM_TABLE_HINT)

    def _text(self, text: str) -> None:
        if self._is_shared and text.strip().isdecimal():
            self.text_uses[int(text)] = self.text_uses.get(int(text), 0) + 1
        elif self.text_lengths and not self._column:
            self.text_lengths[len(self.text_lengths) - 1] += len(text)


@lru_cache(maxsize=1 << 14)
def _column_number(letters: str) -> int:
    """
    >>> _column_number("A"), _column_number("XFD")
    (1, 16384)
    """
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters.upper()[:9])))


def _letters(column: int) -> str:
    return _letters((column - 1) // 26) + chr(ord("A") + (column - 1) % 26) if column > 0 else ""
