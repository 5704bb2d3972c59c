"""Writing pictures and label images. Each file carries a mark, by which it is known as an earlier result."""

import io
from pathlib import PurePath

import numpy as np
from PIL import Image, PngImagePlugin

from visword.labels import label_colors
from visword.outputs import PICTURE_MARK, AnyPath, writing
from visword.pixels import shrunk, to_uint8

# The longest side that a JPEG file can have.
_JPEG_SIDE = 65_500


def write_picture(path: AnyPath, pixels: np.ndarray) -> None:
    """Grey, RGB or RGBA pixels as JPEG or PNG, by the file's ending."""
    _save(path, Image.fromarray(pixels if pixels.dtype == np.bool_ else to_uint8(pixels)))


def label_ending(labels: np.ndarray) -> str:
    return ".png" if labels.max() < 2**16 else ".tif"


def label_limit(label: int) -> int:
    """The highest label that the type of file for this one can hold."""
    return next(limit for limit in (2**8 - 1, 2**16 - 1, 2**32 - 1) if label <= limit)


def write_labels(path: AnyPath, labels: np.ndarray, top: int = 0) -> None:
    """A palette PNG for up to 256 labels, a 16-bit one above, and past that a 32-bit TIFF. The type holds `top` too."""
    top = max(top, int(labels.max()))
    if top >= 2**16:
        import tifffile

        data = io.BytesIO()
        tifffile.imwrite(data, labels.astype(np.uint32), description=PICTURE_MARK, metadata=None, compression="zlib")
        with writing(path) as file:
            file.write(data.getbuffer())
    elif top < 256:
        image = Image.fromarray(labels.astype(np.uint8))
        image.putpalette(label_colors(256).tobytes())
        _save(path, image)
    else:
        _save(path, Image.fromarray(labels.astype(np.uint16)))


def _save(path: AnyPath, image: Image.Image) -> None:
    with writing(path) as file:
        if PurePath(path).suffix == ".jpg":
            # Thin coloured lines need the colour at full resolution.
            shrunk(image, _JPEG_SIDE).save(file, "JPEG", quality=90, subsampling=0, comment=PICTURE_MARK)
        else:
            mark = PngImagePlugin.PngInfo()
            mark.add_text("Software", PICTURE_MARK)
            image.save(file, "PNG", pnginfo=mark, compress_level=3)
