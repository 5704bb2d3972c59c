"""Hints on their way to a segmenter, and its results on their way back."""

import json
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import visword
from visword.pipelines.hints import resize_strokes
from visword.testing import CheckFailed, check
from visword_plugins.preprocessors import Resize

IMAGE = np.random.default_rng(0).integers(256, size=(40, 60, 3), dtype=np.uint8)


@dataclass(kw_only=True)
class Echo(visword.Segmenter):
    """Gives its hints back."""

    numbered = True

    def segment(self, image, box=None, scribbles=None, trimap=None, foreground=False):
        labels = np.zeros(image.shape[:2], np.int32)
        if box is not None:
            labels[box[1] : box[3], box[0] : box[2]] = 1
        if scribbles is not None:
            labels = np.where(scribbles > 0, scribbles if scribbles.max() > 2 else scribbles == 1, labels)
        return visword.Segmentation(labels, alpha=trimap, foreground=image // 2 if foreground else None)


def echo(*preprocess):
    return visword.SegmentationPipeline(segmenter=Echo(), preprocess=preprocess)


def marks(*places, shape=(40, 60)):
    strokes = np.zeros(shape, np.uint8)
    for label, place in enumerate(places, 1):
        strokes[place] = label
    return strokes


def test_boxes_are_cut_to_the_image_or_refused():
    assert np.array_equal(echo().segment(IMAGE, box=(-5, 9.5, 20.2, 99)).labels, marks(np.s_[9:, :21]))
    with pytest.warns(visword.ViswordWarning, match="taken as 5,6,20,30"):
        assert np.array_equal(echo().segment(IMAGE, box=(20, 30, 5, 6)).labels, marks(np.s_[6:30, 5:20]))
    wrong = {
        "outside": (60, 0, 70, 9),
        "empty": (5, 5, 5, 9),
        "four numbers": (1, 2, 3),
        "shares": (0.1, 0.1, 0.9, 0.9),
    }
    for cause, box in wrong.items():
        with pytest.raises(visword.DataError, match=cause):
            echo().segment(IMAGE, box=box)
    with pytest.raises(visword.RecipeError, match="takes no box"):
        visword.from_recipe("felzenszwalb").segment(IMAGE, box=(1, 1, 9, 9))


def test_hints_are_in_the_upright_image(tmp_path):
    exif, strokes = Image.Exif(), marks((3, 50), (30, 4))
    exif[0x0112] = 6
    for name, pixels in (("photo.png", IMAGE), ("strokes.png", strokes)):
        Image.fromarray(np.rot90(pixels)).save(tmp_path / name, exif=exif)
    for source in (strokes, tmp_path / "strokes.png"):
        assert np.array_equal(echo().segment(tmp_path / "photo.png", scribbles=source).labels, strokes == 1)
    with pytest.raises(visword.ImageError, match="on its side"):
        echo().segment(tmp_path / "photo.png", scribbles=np.rot90(strokes))


def test_hints_of_another_size_or_without_meaning():
    with pytest.warns(visword.ViswordWarning, match="scaled"):
        found = echo().segment(IMAGE, scribbles=marks((5, 10), (1, 1), shape=(20, 30)))
    assert np.array_equal(found.labels, marks(np.s_[10:12, 20:22]))
    assert np.array_equal(echo().segment(IMAGE, scribbles=255 * marks((5, 9))).labels, marks((5, 9)))
    wrong = {"proportions": marks(0, shape=(40, 50)), "no strokes": marks(), "100 and 200": 100 * marks(0, 1)}
    for cause, strokes in wrong.items():
        with pytest.raises(visword.ImageError, match=cause):
            echo().segment(IMAGE, scribbles=strokes)


@given(st.integers(0, 39), st.integers(0, 59), st.integers(1, 90), st.integers(1, 90))
def test_one_pixel_survives_any_resizing(y, x, height, width):
    strokes = np.full((40, 60), 2)
    strokes[y, x] = 1
    assert 1 in resize_strokes(strokes, (height, width))


def test_results_come_back_through_a_resize():
    pipeline, strokes = echo(Resize(max_side=15)), 3 * marks((2, 2), (20, 30), (37, 50))
    found = pipeline.segment(IMAGE, scribbles=strokes)
    assert np.unique(found.labels).tolist() == [0, 3, 6, 9]
    assert np.array_equal(found.labels[strokes > 0], [3, 6, 9])
    trimap = np.tile(np.repeat([0, 0.5, 1], [21, 17, 22]), (40, 1))
    matte = pipeline.segment(np.full_like(IMAGE, 200), trimap=trimap, foreground=True)
    assert matte.alpha.dtype == np.float32
    assert np.array_equal(matte.alpha[trimap != 0.5], trimap[trimap != 0.5])
    assert np.array_equal(matte.cutout()[0, [0, 30, 59]], [[0, 0, 0, 0], [100, 100, 100, 128], [100, 100, 100, 255]])


@pytest.mark.filterwarnings("ignore:.*no object")
@pytest.mark.parametrize("recipe", [None, "grabcut"])
def test_later_strokes_paint_over_earlier_ones(recipe):
    cut = (visword.from_recipe(recipe) if recipe else echo()).cutout(IMAGE, box=(10, 10, 50, 30))
    first = cut.add(marks(np.s_[12:15, 12:30], np.s_[25:28, 12:30]))
    second = cut.add(marks(np.s_[25:28, 12:20]))
    assert first.labels[[13, 26, 26], [15, 15, 25]].tolist() == [1, 0, 0]
    assert second.labels[[13, 26, 26], [15, 15, 25]].tolist() == [1, 1, 0]
    assert cut.segmentation is second


@pytest.mark.parametrize("method", ["segment", "cutout"])
@pytest.mark.parametrize("recipe", ["grabcut", "matting"])
def test_an_empty_cutout_is_mentioned_once(recipe, method):
    with pytest.warns(visword.ViswordWarning, match="no object") as said:
        getattr(visword.from_recipe(recipe), method)(np.zeros((50, 60), np.uint8), box=(10, 10, 40, 40))
    assert len(said) == 1


def test_the_kit_gives_hints_and_clips():
    class Halo(Echo):
        def segment(self, image, trimap=None):
            return visword.Segmentation(np.zeros(image.shape[:2], int), alpha=2 * trimap)

    class Short(Echo):
        def segment_frames(self, frames):
            yield np.zeros(next(frames).shape[:2], int)

    check(Echo)
    for faulty, message in ((Halo, "alpha outside 0 to 1"), (Short, "1 label images for 5 frames")):
        with pytest.raises(CheckFailed, match=message):
            check(faulty)


@pytest.fixture
def photos(plugin, tmp_path, monkeypatch):
    plugin(visword_segmenters={"echo": Echo})
    monkeypatch.chdir(tmp_path)
    (tmp_path / "echo.yaml").write_text("task: segmentation\nsegmenter: echo\n")
    for name in ("photos/a.jpg", "photos/b.jpg", "photos/more/b.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(IMAGE).save(name)
    return tmp_path / "photos"


def test_a_table_gives_each_image_its_box(cli, photos):
    (photos / "boxes.csv").write_text("name,x0,y0,x1,y1\nb.jpg,0,0,5,5\nmore\\b,0,0,7,7\n")
    done = cli("segment", "echo.yaml", photos, "-o", "out", "--boxes", photos / "boxes.csv", "--cutout")
    assert done.status == 1
    assert "a.jpg" in done.err
    assert [visword.read_labels(f"out/{stem}.labels.png").sum() for stem in ("b", "more/b")] == [25, 49]
    assert np.array_equal(np.array(Image.open("out/b.cutout.png"))[..., 3], 255 * marks(np.s_[:5, :5]))


def test_hints_beside_the_photos_are_no_inputs_and_stay(cli, photos):
    for name in ("a.png", "b_trimap.png", "more/b.png"):
        Image.fromarray(128 * marks(np.s_[:9])).save(photos / name)
    for _ in range(2):
        done = cli("segment", "echo.yaml", photos, "-o", photos, "--trimap", photos, "--json")
        assert (done.status, len(json.loads(done.out))) == (0, 3)
    assert np.array_equal(np.array(Image.open(photos / "a.alpha.png")), 128 * marks(np.s_[:9]))
    again = cli("segment", "echo.yaml", photos / "a.jpg", "-o", photos, "--trimap", photos / "a.alpha.png", "--force")
    assert again.status == 2
    assert "one of the hints" in again.err
