"""CSV files as people save them, and data sets listed in one as path, label and optionally group."""

import csv
import io
import os
import unicodedata
from collections.abc import Callable, Iterator
from typing import NamedTuple

from visword.errors import DataError
from visword.readers.labelled import Dataset
from visword.readers.listing import DESCRIPTOR_EXTENSIONS, IMAGE_EXTENSIONS, counted, some

PATH_HEADINGS = ("path", "filepath", "imagepath", "file", "filename", "image")
# For each column, the headings that name it, the preferred one first.
_Headings = dict[str, tuple[str, ...]]
_HEADINGS: _Headings = {
    "path": PATH_HEADINGS,
    "label": ("label", "class", "category"),
    "group": ("group",),
}
# In a list of images that show the same things, a group is as good as a label, and goes before it.
_GROUP_HEADINGS = _HEADINGS | {"label": ("group", *_HEADINGS["label"])}
_DELIMITERS = ",;\t|"


class Layout(NamedTuple):
    """The functions give each column's position, or None: from a heading, and from a first row that has none."""

    columns: str  #: for messages
    heading: Callable[[list[str]], dict[str, int] | None]
    bare: Callable[[list[str]], dict[str, int] | None]
    instead: str = "Give"  #: how the advice on a file that is no text begins


class _Row(NamedTuple):
    line: int
    path: str
    label: str
    group: str


def read_table(file: str, *, find_groups: bool, label_by_group: bool = False) -> tuple[Dataset, list[str]]:
    """The data set, and each image's path as the file gives it, with forward slashes."""
    rows, notes = _read_rows(file, _GROUP_HEADINGS if label_by_group else _HEADINGS), list[str]()
    if not rows:
        raise DataError(f"{file}: lists no images")
    paths = _locate(file, rows)
    first: dict[str, tuple[_Row, str]] = {}
    repeats = []
    for row, path in zip(rows, paths, strict=True):
        earlier, _ = first.setdefault(os.path.normcase(os.path.abspath(path)), (row, path))
        for column in ("label", "group"):
            if getattr(earlier, column) != getattr(row, column):
                raise DataError(
                    f"{file}, line {row.line}: {row.path} has the {column} '{getattr(row, column)}' here, "
                    f"but '{getattr(earlier, column)}' on line {earlier.line}"
                )
        if earlier is not row:
            repeats.append(f"line {row.line}")
    if repeats:
        notes.append(f"Left out {counted(len(repeats), 'repeated row')} of {file}: {some(repeats)}.")
    rows, paths = [row for row, _ in first.values()], [path for _, path in first.values()]

    groups = None
    if find_groups and any(row.group for row in rows):
        groups = [row.group or path for row, path in zip(rows, paths, strict=True)]
        if alone := [f"line {row.line}" for row in rows if not row.group]:
            notes.append(f"Each row of {file} without a group is a group of its own: {some(alone)}.")
    return Dataset(paths, [row.label for row in rows], groups, None, notes), [row.path for row in rows]


def table_rows(file: str, layout: Layout) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line, and its cells by column."""
    records, columns, width = _find_table(file, _read_text(file, layout), layout)
    for line, cells in records:
        if layout.heading(cells) == columns:
            continue  # The heading again, where two lists were joined.
        if any(cells[width:]):
            raise DataError(
                f"{file}, line {line}: has {len(cells)} values, not {width}; "
                "put quotes around a path or label that holds the separator"
            )
        cells += [""] * (width - len(cells))
        yield line, {column: cells[place] for column, place in columns.items()}


def _read_rows(file: str, headings: _Headings) -> list[_Row]:
    def heading(cells: list[str]) -> dict[str, int] | None:
        columns = find_columns(cells, headings)
        return columns if "path" in columns and "label" in columns else None

    def bare(cells: list[str]) -> dict[str, int] | None:
        fits = (
            len(cells) in (2, 3) and os.path.splitext(cells[0])[1].lower() in IMAGE_EXTENSIONS | DESCRIPTOR_EXTENSIONS
        )
        return dict(zip(_HEADINGS, range(len(cells)), strict=False)) if fits else None

    rows = []
    layout = Layout("path, label and optionally group", heading, bare, "Give a folder of class folders, or")
    for line, cells in table_rows(file, layout):
        path, label, group = cells["path"], cells["label"], cells.get("group", "")
        if not path or not label:
            raise DataError(f"{file}, line {line}: '{path or label}' has no {'label' if path else 'path'}")
        if "\n" in path + label + group:
            raise DataError(f"{file}, line {line}: a value runs over several lines; is a quote left open?")
        rows.append(_Row(line, path.replace("\\", "/"), label, group))
    return rows


def _read_text(file: str, layout: Layout) -> str:
    try:
        with open(file, encoding="utf-8-sig") as stream:
            text = stream.read()
    except UnicodeDecodeError:
        text = "\0"
    except OSError as error:
        raise DataError(f"{file}: cannot open it: {error.strerror}") from error
    if "\0" in text:
        raise DataError(f"{file}: is not UTF-8 text. {layout.instead} a list saved as 'CSV UTF-8'.")
    return text


def _find_table(file: str, text: str, layout: Layout) -> tuple[list[tuple[int, list[str]]], dict[str, int], int]:
    """The records below the heading, each column's position, and the number of columns.

    The separator is the one that makes a heading appear, which also passes over any title rows.
    """
    readings, failure = [], None
    for delimiter in _DELIMITERS:
        try:
            records = _records(file, text, delimiter)
        except DataError as error:
            failure = failure or error
            continue
        for index, (_, cells) in enumerate(records[:50]):
            if columns := layout.heading(cells):
                return records[index + 1 :], columns, len(cells)
        readings.append(records)
    for records in readings:
        cells = records[0][1] if records else []
        if columns := layout.bare(cells):
            return records, columns, len(cells)
    if not text.strip():
        raise DataError(f"{file}: the file is empty")
    raise failure or DataError(
        f"{file}: expected a heading row with the columns {layout.columns}, "
        f"but it starts with: {text.strip().splitlines()[0][:80]}"
    )


def _records(file: str, text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """The rows that are not blank, each with the line on which it starts."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    records, line = [], 1
    try:
        for cells in reader:
            # Predictions guard text that looks like a formula with an apostrophe.
            cells = [cell.strip()[cell.startswith(("'=", "'+", "'-", "'@")) :] for cell in cells]
            if any(cells):
                records.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"{file}, line {line}: cannot be read as CSV; is a quote left open? ({error})") from error
    return records


def find_columns(cells: list[str], headings: _Headings) -> dict[str, int]:
    """The position of each column that these cells name."""
    names = [cell.lower().replace(" ", "").replace("_", "") for cell in cells]
    columns = {}
    for column, choices in headings.items():
        if found := [names.index(heading) for heading in choices if heading in names]:
            columns[column] = found[0]
    return columns


def _locate(file: str, rows: list[_Row]) -> list[str]:
    """Paths are relative to the CSV file, or else all relative to the working folder."""
    folder = os.path.dirname(file)
    paths = [_existing(folder, row.path) for row in rows]
    if all(paths):
        return paths
    if all(_existing("", row.path) for row in rows):
        return [_existing("", row.path) for row in rows]
    first, *others = [row for row, path in zip(rows, paths, strict=True) if not path]
    message = f"{file}, line {first.line}: no such file: {os.path.join(folder, first.path)}"
    if not os.path.isabs(first.path):
        message += " (paths are relative to the CSV file)"
    if others:
        message += f". Also missing: {some([f'line {row.line}' for row in others])}"
    raise DataError(message + ".")


def _existing(folder: str, listed: str) -> str:
    """The file's path, or an empty string. Names that passed through a Mac may spell accents differently."""
    for spelling in (listed, unicodedata.normalize("NFC", listed), unicodedata.normalize("NFD", listed)):
        path = os.path.join(folder, spelling.replace("/", os.sep))
        if os.path.isfile(path):
            return path
    return ""
