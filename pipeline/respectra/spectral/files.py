"""Reads spectra from delimited text, as instruments and spreadsheets save it, or rawtoaces JSON."""

import csv
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from respectra.arrays import Array
from respectra.errors import InputError

MAX_BYTES = 64 * 2**20
_NUMBER = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?)\s*(%|nm)?")
_BAND_HEADING = re.compile(
    r"(?:r|x|nm|wl|spec\w*?)?[ _]?(\d+(?:[.,]\d+)?(?:e[-+]?\d\d?)?)[ _]?(?:nm|[uµμ]m)?", re.I
)
_WAVELENGTH_HEADING = re.compile(r"wave?l|wellenl|lambda|λ|^\W*(wl|nm|[uµμ]m)\W*$", re.I)

Row = tuple[int, list[str]]  # the line number and its cells


@dataclass(frozen=True)
class SpectraFile:
    wavelengths: Array  # (bands,), nm, in the file's order
    values: Array  # (spectra, bands)
    names: tuple[str, ...]  # empty where the file gives none
    document: dict[str, Any]  # all of a JSON file, else empty


def read_spectra_file(path: str | Path) -> SpectraFile:
    """The spectra of a file that has them in columns or in rows."""
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise InputError(f"it is over {MAX_BYTES >> 20} MiB; give a file of fewer spectra")
        text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
        if "\0" in text:
            raise InputError("it is not UTF-8 text; save it as CSV (UTF-8)")
        is_json = Path(path).suffix.lower() == ".json" or text.lstrip().startswith("{")
        return _from_json(text) if is_json else _from_table(text)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give the path of a CSV or JSON file") from None
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def _from_json(text: str) -> SpectraFile:
    try:
        document = json.loads(text)
        section = document["spectral_data"]
        bands = section["data"]["main"]
        values = np.array(list(bands.values()), dtype=float).reshape(len(bands), -1).T
        wavelengths = np.array(list(bands), dtype=float)
        names = tuple(map(str, section["index"]["main"]))
    except json.JSONDecodeError as error:
        raise InputError(f"it is not valid JSON ({error}); correct that line") from None
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError):
        raise InputError(
            "it is not in the rawtoaces form: spectral_data needs index.main (the names) and "
            "data.main (a list of numbers per wavelength)"
        ) from None
    return SpectraFile(wavelengths, values, names, document)


def _from_table(text: str) -> SpectraFile:
    lines = text.splitlines()
    probe = lines[:60] + lines[-20:]
    separator = max("\t;,| ", key=lambda s: sum(_numbers_in(row) for _, row in _split(probe, s)))
    rows = _split(lines, separator)
    for micrometres in (False, True):
        column, heading = _wavelength_column(rows, micrometres), _heading_row(rows, micrometres)
        # Where both could be wavelengths, the other is a run of sample numbers or band centres.
        if column and (not heading or np.ptp(column[1]) >= np.ptp(list(heading[1].values()))):
            return _by_columns(rows, *column)
        if heading:
            return _by_rows(rows, *heading)
    raise InputError(
        "found no wavelengths; the first column or the header row must hold them, in nm, "
        "in order and each once"
    )


def _split(lines: list[str], separator: str) -> list[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    # A heading may follow a comment mark, as NumPy writes it; commented-out numbers are dropped.
    return [
        (line, cells)
        for line, cells in rows
        if sum(map(bool, cells)) > 1 and not re.match(r"#\s*\d", cells[0])
    ]


def _number(cell: str) -> float | None:
    match = _NUMBER.fullmatch(cell.replace("\N{MINUS SIGN}", "-"))
    if match is None:
        return None
    return float(match[1].replace(",", ".")) / (100 if match[2] == "%" else 1)


def _numbers_in(cells: list[str]) -> int:
    return sum(_number(cell) is not None for cell in cells)


def _cell(cells: list[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def _in_nm(numbers: list[float], micrometres: bool, labelled: bool) -> Array | None:
    """The numbers as wavelengths, if that is what they can be."""
    nm = np.round(np.array(numbers) * (1000 if micrometres else 1), 6)
    if len(nm) < 3 or nm.min() < 150 or nm.max() > 3000:
        return None
    steps = np.diff(nm)
    ordered = (steps > 0).all() or (steps < 0).all()
    even = nm.min() < 1000 and np.ptp(steps) < 0.2 * abs(steps.mean())
    return nm if labelled or (ordered and (even or not micrometres)) else None


def _wavelength_column(rows: list[Row], micrometres: bool) -> tuple[int, Array] | None:
    labelled = [
        column
        for _, cells in rows[:60]
        if _numbers_in(cells) == 0
        for column, cell in enumerate(cells)
        if _WAVELENGTH_HEADING.search(cell)
    ]
    for column in [*labelled[-1:], *labelled[:1], 0]:
        numbers = [n for _, cells in rows if (n := _number(_cell(cells, column))) is not None]
        if (nm := _in_nm(numbers, micrometres, column in labelled)) is not None:
            return column, nm
    return None


def _heading_row(rows: list[Row], micrometres: bool) -> tuple[int, dict[int, float]] | None:
    for index, (_, cells) in enumerate(rows[:60]):
        found = {c: m[1] for c, cell in enumerate(cells) if (m := _BAND_HEADING.fullmatch(cell))}
        numbers = [float(number.replace(",", ".")) for number in found.values()]
        if (nm := _in_nm(numbers, micrometres, labelled=False)) is not None:
            return index, dict(zip(found, nm, strict=True))
        if len(found) >= 3:  # the data have begun
            break
    return None


def _by_columns(rows: list[Row], column: int, wavelengths: Array) -> SpectraFile:
    numbered = [i for i, (_, row) in enumerate(rows) if _number(_cell(row, column)) is not None]
    heading = rows[numbered[0] - 1][1] if numbered[0] else []
    body = [
        (line, cells)
        for line, cells in rows[numbered[0] : numbered[-1] + 1]
        if _numbers_in(cells) and cells != heading
    ]
    _values(body, [column])  # names the line that lacks its wavelength
    columns = [
        c
        for c in range(max(len(cells) for _, cells in body))
        if c != column and _holds_a_spectrum([_number(_cell(cells, c)) for _, cells in body])
    ]
    if not columns:
        raise InputError("it has wavelengths but no numbers beside them; add a column per spectrum")
    names = tuple(_cell(heading, c) for c in columns)
    values = _values(body, columns).T
    return SpectraFile(wavelengths, values, names if all(names) else (), {})


def _holds_a_spectrum(numbers: list[float | None]) -> bool:
    """False for a column of notes or of row numbers."""
    counts_rows = any(numbers == list(range(first, first + len(numbers))) for first in (0, 1))
    return not counts_rows and any(number is not None for number in numbers)


def _by_rows(rows: list[Row], index: int, bands: dict[int, float]) -> SpectraFile:
    body = [
        (line, cells)
        for line, cells in rows[index + 1 :]
        if cells != rows[index][1] and _numbers_in([_cell(cells, c) for c in bands])
    ]
    if not body:
        raise InputError("it has wavelengths but no numbers below them; add a row per spectrum")
    line, heading = rows[index]
    for column in range(max(min(bands) - 1, 1), min(max(bands) + 2, len(heading))):
        among_bands = min(bands) < column < max(bands) or not heading[column][:1].isalpha()
        if column not in bands and among_bands and _number(_cell(body[0][1], column)) is not None:
            raise InputError(
                f"line {line}, column {column + 1} has {heading[column][:20]!r} where a "
                "wavelength belongs; correct it or remove the column"
            )
    for line, cells in body:
        if _numbers_in(cells[len(rows[index][1]) :]):
            raise InputError(f"line {line} has more values than the header has wavelengths")
    names = tuple(cells[0] for _, cells in body) if 0 not in bands else ()
    return SpectraFile(np.array(list(bands.values())), _values(body, list(bands)), names, {})


def _values(body: list[Row], columns: list[int]) -> Array:
    values = np.empty((len(body), len(columns)))
    marks = set()
    for row, (line, cells) in enumerate(body):
        chosen = [_cell(cells, column) for column in columns]
        numbers = [_number(cell) for cell in chosen]
        if None in numbers:
            at = numbers.index(None)
            found = repr(chosen[at][:20]) if chosen[at] else "nothing"
            raise InputError(
                f"line {line}, column {columns[at] + 1} has {found} where a number belongs; "
                "fill it in or remove the line"
            )
        values[row] = numbers
        marks |= set("".join(chosen)) & {".", ","}
        if len(marks) == 2:
            raise InputError(
                f"by line {line} numbers have used both '.' and ','; "
                "use one decimal mark and no thousands separator"
            )
    return values
