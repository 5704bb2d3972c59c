"""The page of `visword duplicates`."""

import base64

from visword.indexes.duplicates import Duplicate
from visword.outputs import AnyPath, writing
from visword.readers.listing import counted
from visword.report import render

# More thumbnails would make the page too heavy for a browser. The rest are listed by path.
_PICTURES = 3000


def write_duplicates(groups: list[list[Duplicate]], path: AnyPath, title: str) -> None:
    images = [image for group in groups for image in group]
    drawn = [image.thumbnail for image in images if image.identical_to is None][:_PICTURES]
    page = render(
        "duplicates.html",
        title=title,
        summary=f"{counted(len(groups), 'group')} with {counted(len(images), 'image')}",
        groups=list(map(_by_content, groups)),
        pictures={jpeg: "data:image/jpeg;base64," + base64.b64encode(jpeg).decode() for jpeg in drawn},
    )
    with writing(path) as file:
        file.write(page.encode(errors="replace"))


def _by_content(group: list[Duplicate]) -> list[list[Duplicate]]:
    """Identical files follow each other, and share one picture."""
    sets: list[list[Duplicate]] = []
    for image in group:
        if image.identical_to is None:
            sets.append([])
        sets[-1].append(image)
    return sets
