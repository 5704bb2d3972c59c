import json
import shutil

import huggingface_hub
import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from visword import ViswordError
from visword_dino import Dino
from visword_dino.checkpoints import locate

IMAGE = np.eye(28, dtype=np.float32)


def describe(model):
    return Dino(model=str(model), patches=4).describe(IMAGE).descriptors


@pytest.fixture
def folder(weights, tmp_path):
    shutil.copy(weights / "config.json", tmp_path)
    return tmp_path


def change_config(folder, **settings):
    file = folder / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))


def test_a_folder_gives_the_same_and_its_code_is_not_run(folder, weights):
    shutil.copy(weights / "model.safetensors", folder)
    change_config(folder, auto_map={"AutoModel": "custom.Model"})
    (folder / "custom.py").write_text("raise SystemExit")
    np.testing.assert_array_equal(describe(folder), describe(Dino.model))


def test_pickled_weights_are_refused(folder):
    torch.save({}, folder / "pytorch_model.bin")
    with pytest.raises(ViswordError, match=r"has no model\.safetensors"):
        describe(folder)


def test_damaged_and_foreign_files_are_named(folder):
    (folder / "model.safetensors").write_bytes(b"half a download")
    with pytest.raises(ViswordError, match="cannot read"):
        describe(folder)
    save_file({"other": torch.zeros(3)}, folder / "model.safetensors")
    with pytest.raises(ViswordError, match="does not run as a DINOv2 model"):
        describe(folder)
    change_config(folder, model_type="vit")
    with pytest.raises(ViswordError, match="has model_type 'vit'"):
        describe(folder)
    (folder / "config.json").write_text("{")
    with pytest.raises(ViswordError, match="cannot read"):
        describe(folder)


def test_with_no_connection_only_a_missing_model_fails(monkeypatch, weights, tmp_path):
    def unreachable(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)
    assert locate(Dino.model, "model.safetensors").parent == weights
    with pytest.raises(ViswordError, match=r"set descriptor\.model to a folder"):
        describe("nobody/nothing")
    with pytest.raises(ViswordError, match="there is no folder"):
        describe(tmp_path / "missing")
