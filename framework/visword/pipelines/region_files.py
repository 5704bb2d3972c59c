"""The files that hold a segmentation, and their names."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np

from visword.errors import DataError, warn
from visword.outputs import REGION_COLUMNS, AnyPath, check_output, is_result, write_table, writing
from visword.pictures import label_ending, write_labels, write_picture
from visword.readers.listing import counted, find_images
from visword.segmentations import Segmentation

_LABELS = (".labels.png", ".labels.tif")
_ALPHA = ".alpha.png"
_TABLE = ".regions.csv"
_PICTURES: dict[str, tuple[str, Callable[[Segmentation], np.ndarray]]] = {
    "overlay": (".overlay.jpg", Segmentation.overlay),
    "boundaries": (".boundaries.png", Segmentation.boundaries),
    "mean_colors": (".colors.png", Segmentation.mean_colors),
    "cutout": (".cutout.png", Segmentation.cutout),
}
#: What can be written beside the labels.
EXTRAS = (*_PICTURES, "table")


def is_earlier_result(path: str) -> bool:
    """Whether `segment` wrote this picture."""
    endings = (*_LABELS, _ALPHA, *(ending for ending, _ in _PICTURES.values()))
    return path.endswith(endings) and is_result(path, "picture")


def find_originals(inputs: Iterable[AnyPath]) -> list[str]:
    """The images among files and folders, each once, without the pictures that `segment` wrote."""
    found = find_images(inputs)
    kept = [path for path in found if not is_earlier_result(path)]
    if not kept:
        raise DataError("These images are all earlier results of visword segment. Give the originals.")
    if len(kept) < len(found):
        warn(f"Skipped {counted(len(found) - len(kept), 'earlier result')} of visword segment.")
    return list({os.path.abspath(path): path for path in kept}.values())


def distinct_stems(paths: Sequence[str]) -> list[str]:
    """Each path's stem. Those that share one keep their folders, then their endings, then get a number."""
    whole = [Path(os.path.abspath(path)) for path in paths]
    stems = [path.stem for path in whole]
    if clashing := _clashing(stems):
        levels = zip(*(path.parent.parts for path in whole), strict=False)
        shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
        for i in clashing:
            stems[i] = os.path.join(*whole[i].parent.parts[max(shared, 1) :], stems[i])
    for i in _clashing(stems):
        stems[i] += whole[i].suffix
    while clashing := _clashing(stems):
        for number, i in enumerate(clashing, 1):
            stems[i] += f"-{number}"
    return stems


def _clashing(names: list[str]) -> list[int]:
    """Names are compared as a file system does that ignores case and the form of accents."""
    places = defaultdict(list)
    for i, name in enumerate(names):
        places[unicodedata.normalize("NFC", name).casefold()].append(i)
    return [i for alike in places.values() if len(alike) > 1 for i in alike]


def check_files(stem: str, extras: Collection[str], *, force: bool, hints: Collection[str] = ()) -> None:
    """`hints` are the real paths of files that are never replaced."""
    for ending in (*_LABELS, _ALPHA, *(ending for name, (ending, _) in _PICTURES.items() if name in extras)):
        if os.path.realpath(stem + ending) in hints:
            raise DataError(f"{stem + ending} is one of the hints, and a result would replace it. Choose another -o.")
        check_output(stem + ending, "picture", force=force)
    if "table" in extras:
        check_output(stem + _TABLE, "table of regions", force=force)


def write_files(found: Segmentation, stem: str, extras: Collection[str]) -> list[str]:
    """Write the labels and the extras under `stem`, and give their paths."""
    paths = [f"{stem}.labels{label_ending(found.labels)}"]
    write_labels(paths[0], found.labels)
    for other in {stem + ending for ending in _LABELS} - {paths[0]}:
        if is_result(other, "picture"):  # of an earlier run with another number of labels
            os.remove(other)
    if found.alpha is not None:
        paths.append(stem + _ALPHA)
        write_picture(paths[-1], found.alpha)
    for name, (ending, draw) in _PICTURES.items():
        if name in extras:
            paths.append(stem + ending)
            write_picture(paths[-1], draw(found))
    if "table" in extras:
        paths.append(stem + _TABLE)
        rows = ((r.label, r.area, *r.box, *(round(v, 2) for v in r.center), *r.color) for r in found.regions())
        with writing(paths[-1], text=True) as file:
            write_table(file, REGION_COLUMNS, rows)
    return paths
