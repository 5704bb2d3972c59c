"""Finds and reads a model: `config.json` and `model.safetensors`, and nothing else.

The name may come from a stranger's model file, so nothing that can hold code is fetched or opened.
"""

import json
import os
import re
from pathlib import Path
from typing import Any

from visword import ViswordError

SMALL = "facebook/dinov2-small"
#: What a classifier learned fits one set of weights, so the default does not follow the hub's main branch.
_REVISIONS = {SMALL: "ed25f3a31f01632728cabb09d1542f84ab7b0056"}
#: The settings that the network takes for granted. A missing one has this value.
_ARCHITECTURE = {"hidden_act": "gelu", "use_swiglu_ffn": False, "qkv_bias": True, "num_channels": 3}


def read_config(model: str) -> dict[str, Any]:
    path = locate(model, "config.json")
    try:
        config = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise ViswordError(f"dino: cannot read {path}: {error}") from error
    if not isinstance(config, dict):
        raise ViswordError(f"dino: {path} is not a model's configuration.")
    for key, value in {"model_type": "dinov2", **_ARCHITECTURE}.items():
        if (found := config.get(key, _ARCHITECTURE.get(key))) != value:
            raise ViswordError(
                f"dino: '{model}' has {key} {found!r:.40}, not {value!r}. Use DINOv2 small, base or large."
            )
    return config


def read_weights(model: str, device: str) -> dict[str, Any]:
    """float32 tensors on the device, by name."""
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    path = locate(model, "model.safetensors")
    try:
        # Copies, since the tensors map a file that may be replaced. A model with a head has a prefix.
        return {
            name.removeprefix("dinov2."): tensor.float().to(device, copy=True)
            for name, tensor in load_file(path).items()
        }
    except (OSError, SafetensorError) as error:
        raise ViswordError(f"dino: cannot read {path}: {error}") from error


def locate(model: str, name: str) -> Path:
    """One file of a folder, or else of a model on the hub, which is asked only for what its cache lacks."""
    folder = Path(os.path.expanduser(model))
    if os.path.isdir(folder):
        if not (folder / name).is_file():
            raise ViswordError(f"dino: the folder {folder} has no {name}. It needs config.json and model.safetensors.")
        return folder / name
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model):
        raise ViswordError(f"dino: there is no folder '{model}', and names on the hub look like {SMALL}.")

    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    revision = _REVISIONS.get(model)
    try:
        cached = try_to_load_from_cache(model, name, revision=revision)
        return Path(cached if isinstance(cached, str) else hf_hub_download(model, name, revision=revision))
    except Exception as error:  # the hub's client passes on the errors of whichever HTTP library it uses
        raise ViswordError(
            f"dino: there is no folder '{model}', and the hub did not give its {name} ({type(error).__name__}). "
            "Check the name and the connection, or set descriptor.model to a folder that holds config.json and "
            "model.safetensors."
        ) from error
