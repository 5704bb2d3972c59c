"""Scribbles, trimaps and boxes, as people save them."""

import cv2
import numpy as np
import pytest
from PIL import Image

import visword
from visword.readers.boxes import read_boxes
from visword.readers.scribbles import read_scribbles, read_trimap

GREEN, RED, WHITE, BLUE = (0, 255, 0), (255, 0, 0), (255, 255, 255), (0, 0, 255)
STROKES = np.zeros((96, 128), np.uint8)
cv2.line(STROKES, (10, 20), (115, 30), 1, 5)
cv2.line(STROKES, (10, 75), (115, 62), 2, 5)
# The photo has the paints' own colours, and each stroke crosses them.
PHOTO = np.array([(90, 120, 140), GREEN, (60, 40, 30), RED, WHITE, (30, 110, 40), BLUE, (150, 130, 90)]).repeat(16, 0)
PHOTO = (PHOTO + np.random.default_rng(0).normal(0, 4, (96, 128, 3))).clip(0, 255).astype(np.uint8)


def painted(ground, colors, blur=0.0, opacity=1.0):
    for label, color in enumerate(colors, 1):
        cover = (label == STROKES).astype(np.float32)
        cover = opacity * (cv2.GaussianBlur(cover, (0, 0), blur) if blur else cover)
        ground = ground + cover[..., None] * (np.array(color, float) - ground)
    return ground.round().astype(np.uint8)


def assert_strokes(found):
    for label in (1, 2):
        near = cv2.dilate((label == STROKES).view(np.uint8), np.ones((7, 7), np.uint8))
        assert not (found == label)[near == 0].any()
        assert (found == label)[label == STROKES].mean() > 0.5  # up to a quarter lies on its own hue


@pytest.mark.parametrize("colors", [(GREEN, RED), (WHITE, BLUE), ((34, 177, 76), (237, 28, 36))], ids=str)
@pytest.mark.parametrize("brush", [{}, {"blur": 0.7}, {"blur": 2}, {"opacity": 0.6}], ids=str)
@pytest.mark.parametrize("ending", ["png", "jpg"])
@pytest.mark.parametrize("ground", [PHOTO, 0 * PHOTO], ids=["copy", "canvas"])
def test_paint_is_told_from_its_ground(tmp_path, colors, brush, ending, ground):
    Image.fromarray(painted(ground, colors, **brush)).save(path := tmp_path / f"s.{ending}", quality=85)
    assert_strokes(read_scribbles(path, PHOTO))


@pytest.mark.parametrize("blur", [0, 1.5])
def test_a_layer_hides_what_is_clear(tmp_path, blur):
    alpha = painted(0 * PHOTO, (WHITE, WHITE), blur, 0.4)[..., 0]
    colors = np.where(np.arange(96)[:, None, None] < 48, GREEN, BLUE) + 0 * PHOTO
    Image.fromarray(layer := np.dstack([colors.astype(np.uint8), alpha])).save(tmp_path / "s.png")
    assert_strokes(read_scribbles(tmp_path / "s.png", PHOTO))
    assert_strokes(read_scribbles(layer / 255, PHOTO))


def test_copies_that_could_pass_for_labels_or_for_exact(tmp_path):
    shades = np.tile(np.arange(128, dtype=np.uint8) // 2 * 3, (96, 1))
    Image.fromarray(np.where(STROKES == 1, np.uint8(255), shades)).save(tmp_path / "grey.png")
    assert np.array_equal(read_scribbles(tmp_path / "grey.png", shades), STROKES == 1)
    on_white = np.pad(PHOTO, ((0, 200), (0, 0), (0, 0)), constant_values=255)
    Image.fromarray(np.vstack([painted(PHOTO, (GREEN, RED)), on_white[96:]])).save(tmp_path / "s.jpg")
    assert_strokes(read_scribbles(tmp_path / "s.jpg", on_white)[:96])


def test_numbers_are_kept(tmp_path):
    palette = Image.fromarray(STROKES)
    palette.putpalette([*WHITE, *RED, *GREEN])
    palette.save(tmp_path / "palette.png")
    Image.fromarray(STROKES).save(tmp_path / "grey.png")
    for source in (tmp_path / "palette.png", tmp_path / "grey.png", STROKES.astype(int), STROKES.astype(float)):
        assert np.array_equal(read_scribbles(source, PHOTO), STROKES)
    assert np.array_equal(read_scribbles(tmp_path / "palette.png", PHOTO, "lime,red"), (3 - STROKES) % 3)


def test_other_colours_must_be_named():
    copy = painted(PHOTO, [(250, 240, 20), (255, 0, 255)], 0.7)
    copy[44:50, 5:60] = 0, 255, 255
    with pytest.raises(visword.ImageError, match=r"#ff00ff.*--colors"):
        read_scribbles(copy, PHOTO)
    found = read_scribbles(copy, PHOTO, ["yellow", "#f0f", (0, 255, 255)])
    assert_strokes(found)
    assert (found[44:50, 5:60] == 3).all()
    with pytest.raises(visword.ViswordError, match="'yelow' is not a colour"):
        read_scribbles(copy, PHOTO, "yelow,red")
    with pytest.raises(visword.ImageError, match="neither a copy"):
        read_scribbles(np.roll(PHOTO, 16, axis=1), PHOTO)


def test_trimaps_in_any_form(tmp_path):
    indices = np.arange(3, dtype=np.uint8).repeat(20)[None].repeat(40, axis=0)
    grey = np.array([0, 128, 255], np.uint8)[indices]
    palette = Image.fromarray(2 - indices)
    palette.putpalette([255] * 3 + [128] * 3 + [0] * 3)
    palette.save(tmp_path / "palette.png")
    Image.fromarray(grey).save(tmp_path / "lossy.jpg", quality=70)
    noisy = (10 + 0.9 * grey + np.random.default_rng(0).uniform(-10, 10, grey.shape)).astype(np.uint8)
    clear = np.dstack([grey * (indices == 2), 255 * (indices != 1)]).astype(np.uint8)
    for source in (*tmp_path.iterdir(), noisy, clear, grey / 255, grey.astype(int), grey * np.uint16(257)):
        assert np.array_equal(read_trimap(source), indices / 2)
    soft = read_trimap(cv2.GaussianBlur(grey, (0, 0), 2))
    assert ((soft == indices / 2) | (soft == 0.5)).all()
    for wrong, cause in ((indices, "small numbers"), (PHOTO, "has colours"), (grey * np.nan, "not numbers")):
        with pytest.raises(visword.ImageError, match=cause):
            read_trimap(wrong)


@pytest.mark.parametrize(
    "text",
    [
        "name,x0,y0,x1,y1\ncat,10,20,110,220\n",
        "cat,10,20,110,220",
        "\ufeffMy boxes\r\n\r\nFile;X1;Y1;X2;Y2\r\ncat;10,0;20;110;220\r\ndog;;;;\r\n",
        "filename,width,height,class,xmin,ymin,xmax,ymax\ncat,640,480,pet,10,20,110.0,220\n",
        "y\tx\tw\th\timage\n20\t10\t100\t200\tcat\n",
    ],
)
def test_tables_of_boxes(tmp_path, text):
    (tmp_path / "b.csv").write_bytes(text.encode())
    assert [row[1:] for row in read_boxes(str(tmp_path / "b.csv"))] == [("cat", (10, 20, 110, 220))]


@pytest.mark.parametrize(
    ("row", "cause"), [("a;1;2;3", "missing"), ("a;1;2;x;4", "'x'"), ("a;1;2;1.200;9", "thousands")]
)
def test_a_wrong_box_is_named_by_its_line(tmp_path, row, cause):
    (tmp_path / "b.csv").write_text(f"name;x0;y0;x1;y1\n{row}\n")
    with pytest.raises(visword.DataError, match=f"line 2.*{cause}"):
        read_boxes(str(tmp_path / "b.csv"))
