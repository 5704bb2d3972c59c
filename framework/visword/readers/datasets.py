"""Reading a labelled data set from class folders or a CSV file."""

import os
import unicodedata
from dataclasses import replace

from visword.errors import DataError, warn
from visword.readers.folders import read_folders
from visword.readers.groups import groups_by_pattern, suggest_group_pattern
from visword.readers.labelled import Dataset
from visword.readers.listing import IMAGE_EXTENSIONS, find_images, lister_of, some
from visword.readers.tables import read_table

__all__ = ["Dataset", "find_images", "read_dataset", "read_groups", "suggest_group_pattern"]


def read_dataset(path: str | os.PathLike, *, group: str | None = None, descriptors: bool = False) -> Dataset:
    """Reads a folder of class folders, or a CSV file of path, label and optionally group.

    `group` is a regular expression that is searched in each image's path, relative to the data set and with
    forward slashes. Its first capture group, or else its whole match, names the image's group, in place of
    subfolders or a group column. With `descriptors`, folders are searched for .npz and .npy files.
    No image is opened. Raises DataError.
    """
    path = os.fspath(path)
    if os.path.isdir(path):
        data, relative = read_folders(path, lister_of(descriptors), find_groups=group is None)
    elif not os.path.exists(path):
        raise DataError(f"{path}: no such file or folder")
    elif os.path.splitext(path)[1].lower() in IMAGE_EXTENSIONS:
        raise DataError(f"{path}: is one image; expected a folder of class folders or a CSV file")
    else:
        data, relative = read_table(path, find_groups=group is None)
    if group is not None:
        data = replace(data, groups=groups_by_pattern(group, relative))
    labels, groups = _one_spelling(data.labels), data.groups and _one_spelling(data.groups)
    data = replace(data, labels=labels, groups=groups, notes=data.notes + _notes_on_spelling(labels))
    for note in data.notes:
        warn(note)
    return data


def read_groups(path: str | os.PathLike, *, group: str | None = None) -> Dataset:
    """Images that are labelled by the thing that they show, for scoring a search.

    The label comes from the pattern `group`, else from a CSV file's group or label column, else from class folders.
    """
    path = os.fspath(path)
    if os.path.isdir(path) and group is not None:
        paths = find_images([path])
        data, relative = Dataset(paths, []), [os.path.relpath(each, path).replace(os.sep, "/") for each in paths]
    elif os.path.isdir(path) and lister_of(False).entries(path)[1]:
        data, relative = read_folders(path, lister_of(False), find_groups=False)
    elif not os.path.exists(path):
        raise DataError(f"{path}: no such file or folder")
    elif os.path.isdir(path) or os.path.splitext(path)[1].lower() in IMAGE_EXTENSIONS:
        raise DataError(
            f"{path} does not say which images show the same thing. Give a folder with --group REGEX, "
            "a folder of one folder for each thing, or a CSV file with the columns path and group."
        )
    else:
        data, relative = read_table(path, find_groups=True, label_by_group=True)
    for note in data.notes:
        warn(note)
    labels = (data.groups or data.labels) if group is None else groups_by_pattern(group, relative)
    return Dataset(data.paths, _one_spelling(labels), notes=data.notes)


def _one_spelling(names: list[str]) -> list[str]:
    """An accent can be one code point or two. Names that differ only in that take the first one's form."""
    first: dict[str, str] = {}
    return [first.setdefault(unicodedata.normalize("NFC", name), name) for name in names]


def _notes_on_spelling(labels: list[str]) -> list[str]:
    spellings: dict[str, list[str]] = {}
    for label in sorted(set(labels)):
        spellings.setdefault(label.casefold().strip(), []).append(f"'{label}'")
    return [
        f"The labels {some(alike)} differ only in case or spaces, and are taken as different classes."
        for alike in spellings.values()
        if len(alike) > 1
    ]
