"""Keeps one copy of each network, and takes images through it."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch

from visword import ViswordError, parallel_map
from visword_dino.checkpoints import read_config, read_weights
from visword_dino.devices import choose_device, choose_dtype, one_thread
from visword_dino.network import Network
from visword_dino.patches import grid_shape, resized

_loading, _gpu = threading.Lock(), threading.Lock()


class Tokens(NamedTuple):
    class_token: np.ndarray
    grid: np.ndarray  #: (rows, columns, width)


def load(model: str, device: str, precision: str) -> Network:
    with _loading:
        return _load(model, device, precision)


@lru_cache(4)
def _load(model: str, device: str, precision: str) -> Network:
    device, config = choose_device(device), read_config(model)
    with one_thread(), torch.inference_mode():
        weights = read_weights(model, device)
        try:
            network = Network(config, weights, choose_dtype(precision, device))
            # One patch shows whether the weights fit together.
            list(network.last_layers(torch.zeros(1, network.patch, network.patch, 3), 1))
        except (LookupError, RuntimeError, TypeError, ValueError) as error:
            raise ViswordError(f"dino: '{model}' does not run as a DINOv2 model: {error!r:.200}") from error
    return network


def find_tokens(network: Network, images: Sequence[np.ndarray], patches: int, layers: int) -> list[Tokens]:
    if layers > len(network.blocks):
        raise ViswordError(f"dino: descriptor.layers is {layers}, but the model has {len(network.blocks)} layers.")
    grids = [grid_shape(image.shape[0], image.shape[1], patches) for image in images]

    def run(batch: list[int]) -> list[Tokens]:
        rows, columns = grids[batch[0]]
        pixels = np.stack([resized(images[i], rows * network.patch, columns * network.patch) for i in batch])
        return [Tokens(t[0], t[1:].reshape(rows, columns, -1)) for t in _forward(network, pixels, layers)]

    batches = batches_of(grids, together=network.device.type != "cpu")
    found: dict[int, Tokens] = {}
    for batch, results in zip(batches, parallel_map(run, batches), strict=True):
        found.update(zip(batch, results, strict=True))
    return [found[i] for i in range(len(images))]


def batches_of(grids: Sequence[tuple[int, int]], together: bool) -> list[list[int]]:
    """A GPU takes the images of one grid together. A processor takes each alone: one image stays in its
    cache, and the result cannot depend on the rest of the batch."""
    batches = defaultdict(list)
    for i, grid in enumerate(grids):
        batches[grid if together else i].append(i)
    return list(batches.values())


def _forward(network: Network, pixels: np.ndarray, layers: int) -> np.ndarray:
    # Workers take turns at a GPU, so that its memory holds one batch however many they are.
    with one_thread() if network.device.type == "cpu" else _gpu, torch.inference_mode():
        try:
            return torch.cat(list(network.last_layers(torch.from_numpy(pixels), layers)), dim=2).cpu().numpy()
        except torch.OutOfMemoryError as error:
            raise ViswordError("dino: the GPU's memory is full. Lower descriptor.batch_size.") from error
