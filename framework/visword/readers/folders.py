"""Data sets laid out as class folders, directly or under train/ and test/."""

import os

from visword.errors import DataError
from visword.readers.labelled import Dataset
from visword.readers.listing import Lister, counted, some

_PARTS = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}


def read_folders(root: str, lister: Lister, *, find_groups: bool) -> tuple[Dataset, list[str]]:
    """The data set, and each image's path relative to the root, with forward slashes."""
    notes = list[str]()
    classes, loose = _class_folders(root, lister, notes)
    above = (os.path.join(os.path.realpath(root), ""),)
    relative, labels, parts, within = list[str](), list[str](), list[str](), list[str]()
    empty = []
    for part, folder in classes:
        images = lister.walk(os.path.join(root, folder), above)
        if not images:
            empty.append(folder)
        relative += [folder + os.sep + image for image in images]
        within += images
        labels += [os.path.basename(folder)] * len(images)
        parts += [part] * len(images)
    if not relative:
        raise DataError(f"{root}: {_why_empty(loose)} {lister.skipped_note()}".strip())
    if loose:
        notes.append(f"Left out {counted(len(loose), 'image')} outside the class folders: {some(loose)}.")
    if empty:
        notes.append(f"Left out {counted(len(empty), 'folder')} with no images: {some(empty)}.")
    if skipped := lister.skipped_note():
        notes.append(skipped)

    prefix = os.path.join(root, "")
    paths = [prefix + path for path in relative]
    relative = [path.replace(os.sep, "/") for path in relative]
    subfolders = [image.partition(os.sep)[0] if os.sep in image else "" for image in within]
    groups = None
    inner = [_PARTS.get(name.lower(), "") for name in subfolders]
    if not any(parts) and (all(inner) or {"train", "test"} <= set(inner)):  # The split lies inside the classes.
        if stray := [path for path, part in zip(relative, inner, strict=True) if not part]:
            raise DataError(f"{root}: the classes hold train and test folders, but these are in neither: {some(stray)}")
        parts = inner
    elif find_groups and len(set(subfolders)) > 1:  # One name for all, such as images/, is no specimen.
        groups = [name or path for name, path in zip(subfolders, paths, strict=True)]
        notes.append(_groups_note(subfolders))
    return Dataset(paths, labels, groups, _checked_parts(parts, notes), notes), relative


def _class_folders(root: str, lister: Lister, notes: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """Each class folder's part ("" if there is no split) and relative path, and the images outside them."""
    loose, folders = lister.entries(root)
    split = [name for name in folders if name.lower() in _PARTS]
    others = [name for name in folders if name not in split]
    # A lone train/ among other folders is a class, as in a data set of vehicles.
    is_split = len({_PARTS[name.lower()] for name in split}) >= 2 or (split and not others)
    if not is_split:
        return [("", name) for name in folders], loose
    if others:
        notes.append(f"Left out {counted(len(others), 'folder')} beside {some(split)}: {some(others)}.")
    classes = []
    for name in sorted(split, key=lambda name: list(_PARTS).index(name.lower())):
        images, inside = lister.entries(os.path.join(root, name))
        loose += [os.path.join(name, image) for image in images]
        classes += [(_PARTS[name.lower()], os.path.join(name, label)) for label in inside]
    return classes, loose


def _checked_parts(parts: list[str], notes: list[str]) -> list[str] | None:
    present = set(parts)
    if present == {"train", "val"}:
        notes.append("There are no labelled test images, so the validation folder is the test part.")
        return ["test" if part == "val" else part for part in parts]
    if present == {"val", "test"}:
        raise DataError("There are validation and test images, but no training images. Name one of the folders.")
    return parts if {"train", "test"} <= present else None


def _why_empty(loose: list[str]) -> str:
    if not loose:
        return "no images found."
    return (
        f"found {counted(len(loose), 'image')} ({some(loose)}) but none in a class folder. "
        "Put each class in a folder of its own, or give a CSV file with the columns path and label."
    )


def _groups_note(subfolders: list[str]) -> str:
    names = sorted(set(subfolders) - {""})
    note = f"Took the subfolders of the class folders as {counted(len(names), 'group')}: {some(names)}."
    if alone := subfolders.count(""):
        note += f" Each image directly in a class folder ({alone} in all) is a group of its own."
    return note
