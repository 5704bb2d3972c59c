import csv
import json
from dataclasses import dataclass

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.cluster import hierarchy as scipy_hierarchy

import visword
from visword.labels import label_colors
from visword.pipelines.region_files import distinct_stems


@dataclass(kw_only=True)
class Blocks(visword.Segmenter):
    side: int = 10

    def segment(self, image):
        y, x = np.indices(image.shape[:2]) // self.side
        return 7 * (y * image.shape[1] + x) - 3


def picture(shape=(20, 30, 3)):
    return np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)


def save(path, pixels=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture() if pixels is None else pixels).save(path, **options)
    return path


@pytest.fixture
def recipe(plugin, tmp_path):
    plugin(visword_segmenters={"blocks": Blocks})
    (tmp_path / "blocks.yaml").write_text("task: segmentation\nsegmenter: blocks\n")
    return tmp_path / "blocks.yaml"


def test_a_result_gives_its_table_and_pictures():
    image = picture()
    found = visword.SegmentationPipeline(segmenter=Blocks()).segment(image)
    assert found.labels[::10, ::10].tolist() == [[0, 1, 2], [3, 4, 5]]
    color = tuple(np.rint(image[10:, 10:20].mean(axis=(0, 1))))
    assert found.regions()[4] == (4, 100, (10, 10, 20, 20), (14.5, 14.5), color)
    assert (found.mean_colors()[10:, 10:20] == color).all()
    y, x = np.indices((20, 30))
    assert np.array_equal(found.boundaries(), (y == 9) | (x == 9) | (x == 19))
    assert (found.overlay()[found.boundaries()] == (255, 255, 0)).all()
    assert np.array_equal(found.overlay()[:7, :7], image[:7, :7])
    assert np.array_equal(found.image, picture())


def test_grey_and_deep_images_keep_their_type():
    image = picture((20, 30)).astype(np.float32) / 256
    found = visword.SegmentationPipeline(segmenter=Blocks()).segment(image)
    assert found.mean_colors()[0, 0] == pytest.approx(image[:10, :10].mean(), abs=1e-5)
    assert found.regions()[0].color == (round(255 * image[:10, :10].mean()),) * 3
    assert found.overlay().shape == (20, 30, 3)


def test_labels_have_the_size_of_the_upright_original(recipe, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    path = save(tmp_path / "turned.jpg", picture((120, 200, 3)), exif=exif)
    found = visword.from_recipe(recipe, {"preprocess": [{"name": "resize", "max_side": 50}]}).segment(path)
    assert found.labels.shape == (200, 120)
    assert found.count == 15


def test_a_segmenter_that_breaks_its_contract_is_named():
    class Wrong(visword.Segmenter):
        def segment(self, image):
            return np.zeros((2, 2))

    with pytest.raises(visword.ViswordError, match="Wrong gave float64 labels of shape"):
        visword.SegmentationPipeline(segmenter=Wrong()).segment(picture())


@given(st.integers(0, 1000), st.integers(2, 12))
def test_a_hierarchy_is_cut_as_scipy_cuts_it(seed, count):
    rng = np.random.default_rng(seed)
    linkage = scipy_hierarchy.linkage(rng.random((count, 2)) / 2, "average")
    leaves = rng.permutation(np.arange(36) % count).reshape(6, 6).astype(np.int32)
    tree = visword.Hierarchy(leaves, linkage[:, :2].astype(int), linkage[:, 2].astype(np.float32))
    for regions in range(1, count + 1):
        expected = scipy_hierarchy.cut_tree(linkage, regions).ravel()[leaves]
        assert np.array_equal(tree.cut(regions=regions), visword.renumber(expected))
    for level in rng.random(3).astype(np.float32) / 2:
        assert np.array_equal(tree.contours() > level, visword.Segmentation(tree.cut(level)).boundaries())


@pytest.mark.parametrize(("side", "name", "mode"), [(16, "png", "P"), (15, "png", "I;16"), (1, "tif", None)])
def test_the_label_file_holds_any_number_of_labels(side, name, mode, recipe, cli, tmp_path):
    path, out = save(tmp_path / "a.png", picture((256, 256 if side > 1 else 257))), tmp_path / "out"
    assert cli("segment", recipe, path, "-o", out, "--set", f"segmenter.side={1 if side > 1 else 9}").status == 0
    assert cli("segment", recipe, path, "-o", out, "--set", f"segmenter.side={side}").status == 0
    assert cli("segment", recipe, path, "-o", out, "--set", f"segmenter.side={side}").status == 0
    assert sorted(file.name for file in out.iterdir()) == [f"a.labels.{name}", "a.overlay.jpg"]
    stored = Image.open(out / "a.labels.png") if mode else tifffile.imread(out / "a.labels.tif")
    assert getattr(stored, "mode", None) == mode
    assert np.array_equal(stored, visword.from_recipe(recipe, {"segmenter.side": side}).segment(path).labels)


def test_palette_colours_are_distinct():
    assert len(np.unique(label_colors(256), axis=0)) == 256


def test_further_files_are_written_on_request(recipe, cli, tmp_path):
    options = ("--no-overlay", "--table", "--boundaries", "--mean-colors", "--json")
    (result,) = json.loads(cli("segment", recipe, save(tmp_path / "a.png"), "-o", tmp_path, *options).out)
    endings = ("labels.png", "boundaries.png", "colors.png", "regions.csv")
    assert result["files"] == [str(tmp_path / f"a.{ending}") for ending in endings]
    rows = list(csv.DictReader((tmp_path / "a.regions.csv").read_text().splitlines()))
    assert [rows[5][key] for key in ("area", "x0", "x1", "y")] == ["100", "20", "30", "14.5"]


def test_inputs_that_share_a_stem_keep_their_own_results():
    paths = ["in/a/x.jpg", "in/b/x.jpg", "in/b/x.png", "in/b/y.jpg", "in/z.jpg", "in/Z.jpg"]
    stems = [stem.replace("\\", "/") for stem in distinct_stems(paths)]
    assert stems == ["a/x", "b/x.jpg", "b/x.png", "y", "z.jpg-1", "Z.jpg-2"]


def test_earlier_results_are_replaced_and_not_taken_for_inputs(recipe, cli, tmp_path):
    folder = save(tmp_path / "in" / "a.png").parent
    for inputs in ([folder], [folder], [folder / "a.png", folder / "a.labels.png"]):
        assert cli("segment", recipe, *inputs, "-o", folder).status == 0
    assert sorted(file.name for file in folder.iterdir()) == ["a.labels.png", "a.overlay.jpg", "a.png"]


def test_a_users_own_labels_are_not_replaced(recipe, cli, tmp_path):
    own = save(tmp_path / "out" / "b.labels.png")
    before = own.read_bytes()
    result = cli("segment", recipe, save(tmp_path / "a.png"), save(tmp_path / "b.png"), "-o", own.parent)
    assert (result.status, "--force" in result.err) == (2, True)
    assert (list(own.parent.iterdir()), own.read_bytes()) == ([own], before)


def test_an_unreadable_image_does_not_stop_the_others(recipe, cli, tmp_path):
    folder = save(tmp_path / "in" / "b.png").parent
    (folder / "a.jpg").write_bytes(b"")
    result = cli("segment", recipe, folder, "-o", tmp_path / "out")
    assert (result.status, "a.jpg" in result.err) == (1, True)
    assert (tmp_path / "out" / "b.labels.png").exists()


def test_a_recipe_of_another_task_points_to_the_right_command(recipe, cli, folder, tmp_path):
    assert "visword segment" in cli("train", recipe, folder, "-o", tmp_path / "m").err
    assert "classification" in cli("segment", "spm", folder, "-o", tmp_path).err


def test_a_stroke_that_leaves_the_box_counts_in_a_resized_image_too():
    y, x = np.indices((200, 300))
    disc = np.hypot(x - 150, y - 100) < 60
    image, strokes = np.where(disc[..., None], (200, 40, 40), (30, 90, 160)).astype(np.uint8), np.zeros_like(x)
    strokes[98:102, 165:208] = 1
    pipeline = visword.from_recipe("grabcut", {"preprocess": [{"name": "resize", "max_side": 150}]})
    assert (pipeline.segment(image, box=(85, 35, 180, 165), scribbles=strokes).labels != disc).sum() < 300
