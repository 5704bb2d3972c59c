"""Small files and values under the names that the manual's examples use."""

import shutil

import numpy as np
from PIL import Image
from scipy.io import savemat

import visword
from clips import moving_square, write_video
from visword.scenes import draw_scene

CLASSES = ("city", "forest", "sea")
SIZE = (96, 72)


def write_files(root):
    regions = np.zeros(SIZE[::-1], np.uint8)
    regions[36:] = 1
    for c, label in enumerate(CLASSES):
        for i in range(6):
            picture = draw_scene(label, [c, i]).resize(SIZE)
            _save(picture, root / "photos" / label / f"{label}{i}.jpg")
            _save(picture, root / "slides" / label / f"specimen{10 * c + i // 2}_{i}.png")
            _save(Image.fromarray(regions), root / "truth" / f"{label}{i}.png")
            _save(Image.fromarray(regions + 1), root / "masks" / f"{label}{i}.png")
            _save(Image.fromarray(np.roll(regions, i, axis=0)), root / "results" / f"{label}{i}.png")
        _save(draw_scene(label, [c, 99]).resize(SIZE), root / "new-photos" / f"specimen{c}_0.jpg")
    for twin in ("DATA", "images"):
        shutil.copytree(root / "photos", root / twin)
    _save(draw_scene("city", [99]).resize(SIZE), root / "photo.jpg")
    _save(Image.fromarray(regions), root / "x.png")
    _write_hints(root)
    write_video(root / "clip.mp4", moving_square()[0])
    savemat(root / "x.mat", {"regions": regions})
    data = visword.read_dataset(root / "photos")
    visword.from_recipe("spm", {"vocabulary.words": 16}).fit(data.paths, data.labels).save(root / "model.vw")


def names():
    """What a page may use without defining it. The files must be in the working folder."""
    rng = np.random.default_rng(0)
    points = rng.normal(size=(60, 2)) + np.repeat([[0, 0], [6, 6]], 30, axis=0)
    descriptors = rng.random((1100, 16), np.float32)
    return {
        "visword": visword,
        "np": np,
        "data": visword.read_dataset("photos"),
        "model": visword.load("model.vw"),
        "image": np.array(Image.open("photo.jpg")),
        "descriptors": descriptors / np.linalg.norm(descriptors, axis=1, keepdims=True),
        "labels": visword.read_labels("x.png"),
        "truth": "x.mat",
        "points": points,
        "others": points[:5] + 0.1,
        "W": np.exp(-np.square(points[:, None] - points).sum(axis=2) / 8),
    }


def _write_hints(root):
    """For photo.jpg, and for each image of new-photos."""
    strokes, trimap = np.zeros((*SIZE[::-1], 4), np.uint8), np.zeros(SIZE[::-1], np.uint8)
    strokes[34:38, 40:56], strokes[2:6, 4:90] = (0, 255, 0, 255), (255, 0, 0, 255)
    trimap[12:60, 16:80], trimap[24:48, 32:64] = 128, 255
    stems = [path.stem for path in (root / "new-photos").iterdir()]
    for pixels, file, folder in ((strokes, "strokes.png", "strokes"), (trimap, "trimap.png", "trimaps")):
        for name in (file, *(f"{folder}/{stem}.png" for stem in stems)):
            _save(Image.fromarray(pixels), root / name)
    for stem in stems:
        _save(Image.fromarray(trimap > 0), root / "objects" / f"{stem}.png")
    for i in (0, 3):  # photos/sea as a clip
        _save(Image.fromarray(trimap), root / "sea-truth" / f"sea{i}.png")
    (root / "boxes.csv").write_text("name,x0,y0,x1,y1\n" + "".join(f"{stem},16,12,80,60\n" for stem in stems))


def _save(picture, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path)
