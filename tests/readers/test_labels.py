import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.io import savemat

import visword
from visword.readers.companions import Companions
from visword.readers.labels import read_segmentations

LABELS = np.arange(12, dtype=np.uint8).reshape(3, 4).repeat(4, axis=0).repeat(4, axis=1)


def cells(items):
    array = np.empty((1, len(items)), object)
    for i, item in enumerate(items):
        array[0, i] = item
    return array


@pytest.mark.parametrize("name", ["x.png", "x.tif", "x.bmp", "x.gif"])
def test_a_palette_gives_its_indices_even_where_colours_repeat(tmp_path, name):
    image = Image.fromarray(LABELS)
    image.putpalette([200, 0, 0] * 6 + [0, 9, 90] * 6)
    image.save(tmp_path / name, optimize=False)
    assert np.array_equal(visword.read_labels(tmp_path / name), LABELS)


@pytest.mark.parametrize(
    ("name", "dtype", "step"),
    [("x.png", "u1", 1), ("x.png", "u2", 5000), ("x.tif", "i4", -(10**6)), ("x.tif", "f4", 3), ("x.npy", "i8", 10**12)],
)
def test_values_are_kept(tmp_path, name, dtype, step):
    labels = LABELS.astype(dtype) * step
    write = {"png": lambda path, array: Image.fromarray(array).save(path), "tif": tifffile.imwrite, "npy": np.save}
    write[name[2:]](tmp_path / name, labels)
    assert np.array_equal(visword.read_labels(tmp_path / name), labels)


def test_colours_of_equal_brightness_and_transparency_are_labels(tmp_path):
    colours = np.array([(9, 0, 0, 255), (0, 9, 0, 255), (0, 0, 0, 255), (0, 0, 0, 0), (5, 5, 5, 0), (9, 0, 0, 254)])
    Image.fromarray(colours[None].astype(np.uint8)).save(tmp_path / "x.png")
    assert visword.renumber(visword.read_labels(tmp_path / "x.png")).tolist() == [[0, 1, 2, 3, 3, 0]]


@pytest.mark.parametrize("mode", ["L", "P"])
def test_labels_are_turned_upright(tmp_path, mode):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(LABELS)).convert(mode).save(tmp_path / "x.png", exif=exif)
    assert np.array_equal(visword.read_labels(tmp_path / "x.png"), LABELS)


@pytest.mark.parametrize(
    ("format", "options"), [("JPEG", {}), ("WebP", {}), ("TIFF", {"compression": "jpeg"})], ids=lambda x: str(x)
)
def test_lossy_files_are_refused_whatever_their_name(tmp_path, format, options):
    Image.fromarray(LABELS).save(tmp_path / "x.png", format, **options)
    with pytest.raises(visword.ImageError, match=r"compressed as (JPEG|WebP).*PNG"):
        visword.read_labels(tmp_path / "x.png")


def test_blended_truth_gets_a_warning(tmp_path):
    disc = (np.hypot(*np.mgrid[-50:50, -50:50]) < 30) * np.uint8(255)
    Image.fromarray(disc).resize((77, 77)).save(tmp_path / "x.png")
    with pytest.warns(visword.ViswordWarning, match="resized smoothly"):
        visword.read_truth(tmp_path / "x.png")


def test_matlab_files(tmp_path):
    path = tmp_path / "x.mat"
    for content in (
        {"groundTruth": cells([{"Segmentation": LABELS, "Boundaries": 0}, {"Segmentation": LABELS // 2}])},
        {"segs": cells([LABELS * 1.0, LABELS // 2]), "other": 1},
    ):
        savemat(path, content)
        assert np.array_equal(visword.read_truth(path), [LABELS, LABELS // 2])
    contours = np.zeros((5, 7))
    contours[:, 2], contours[:, 4] = 0.3, 0.8
    savemat(path, {"ucm2": contours})
    cuts = read_segmentations(path, [0.1, 0.5, 0.9]).values()
    assert [visword.renumber(cut)[1].tolist() for cut in cuts] == [[0, 1, 2], [0, 0, 1], [0, 0, 0]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"a": 1, "b": 2}, "expected one of the variables"),
        ({"segs": cells([])}, "empty"),
        ({"segs": cells([LABELS, LABELS.T])}, "differ in size"),
        ({"seg": LABELS / 7}, "whole numbers"),
        ({"seg": "text"}, "expected labels"),
        (None, "damaged"),
    ],
)
def test_bad_matlab_files(tmp_path, content, message):
    path = tmp_path / "x.mat"
    savemat(path, content) if content else path.write_bytes(b"nonsense" * 30)
    with pytest.raises(visword.ImageError, match=message):
        visword.read_truth(path)


@pytest.mark.parametrize(
    ("images", "files", "expected"),
    [
        ("x.jpg y.jpg z.1.jpg", "x.mat y.labels.png y.overlay.jpg z.1.png z.png", "x.mat y.labels.png z.1.png"),
        ("a/x.jpg b/x.jpg", "b/x.png a/x.png", "a/x.png b/x.png"),
        ("a/photos/x.jpg b/photos/x.jpg", "a/masks/x.png b/masks/x.png", "a/masks/x.png b/masks/x.png"),
        ("x.jpg x.png", "x.jpg.labels.png x.png.labels.png", "x.jpg.labels.png x.png.labels.png"),
        ("x.jpg.labels.png y.labels.tif", "x.mat deep/y.npy", "x.mat deep/y.npy"),
        ("a/x.jpg b/x.jpg", "a/x.png", "a/x.png -"),
        ("a/x.jpg b/x.jpg", "x.png", "- -"),
        ("x.jpg y.jpg", "x.png x.mat y.png y.jpg", "- y.png"),
    ],
)
def test_matching_by_name(tmp_path, images, files, expected):
    for name in files.split():
        (tmp_path / "truth" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "truth" / name).touch()
    paths = [str(tmp_path / "images" / name) for name in images.split()]
    found, problems = Companions(tmp_path / "truth", "truth").match(paths)
    pairs = list(zip(paths, expected.split(), strict=True))
    assert found == {path: str(tmp_path / "truth" / name) for path, name in pairs if name != "-"}
    assert problems.keys() == {path for path, name in pairs if name == "-"}
