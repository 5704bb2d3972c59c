"""The recipe video at 500 supervoxels, on the clips of Chen and Corso and on generated ones with fast motion."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from skimage import data

import visword
from harness.data import data_set
from harness.results import Result, Row

_TURNS: dict[str, Any] = {"reversed": np.s_[::-1], "mirrored": np.s_[:, :, ::-1]}
_DISC = np.hypot(*np.mgrid[-20:21, -20:21]) <= 20


def supervoxels() -> Iterator[Row]:
    """Each clip from its files, without and with flow; the accuracy also reversed and mirrored."""
    for clip in sorted(path.parent for path in data_set("video").glob("*/frames")):
        frames = np.stack([visword.read_image(path) for path in sorted(clip.glob("frames/*"))])
        truth = np.stack([visword.read_labels(path) for path in sorted(clip.glob("truth/*"))])
        for flow in (False, True):
            seconds, scores = _measure(clip / "frames", truth, flow)
            turned = (
                f"{name} {_measure(frames[turn], truth[turn], flow, 1)[1]['accuracy']:.3f}"
                for name, turn in _TURNS.items()
            )
            quality = (
                f"accuracy {scores['accuracy']:.3f} ({', '.join(turned)}), undersegmentation "
                f"{scores['undersegmentation']:.1f}, explained variation {scores['explained_variation']:.3f}"
            )
            yield Row(f"{clip.name}{' with flow' * flow}, a 240×160 frame", Result(seconds, quality))


def fast_motion() -> Iterator[Row]:
    """Textured discs that cross a panning photograph, without and with flow; the mean of three clips."""
    for speed in (5, 14):
        clips = [_discs(speed, seed) for seed in range(3)]
        for flow in (False, True):
            seconds, scores = zip(*(_measure(*clip, flow, 1) for clip in clips), strict=True)
            quality = f"accuracy {np.mean([each['accuracy'] for each in scores]):.3f}"
            yield Row(f"discs at {speed} pixels a frame{' with flow' * flow}, a frame", Result(min(seconds), quality))


def clip_files() -> Iterator[Row]:
    """From frames to label files and an overlay video, at two sizes."""
    pipeline, frames = visword.from_recipe("video"), _discs(5, 0)[0]
    for size in ((240, 160), (1920, 1080)):
        clip = [cv2.resize(frame, size) for frame in frames]
        with tempfile.TemporaryDirectory() as folder:
            list(pipeline.segment_video(clip[:3]))  # compiles
            start = time.perf_counter()
            visword.write_clip(pipeline.segment_video(clip), Path(folder, "clip"))
            seconds = (time.perf_counter() - start) / len(clip)
        yield Row(f"segmented and written, a {size[0]}×{size[1]} frame", Result(seconds))


def _measure(clip: Path | np.ndarray, truth: np.ndarray, flow: bool, turns: int = 3) -> tuple[float, dict[str, float]]:
    """The least seconds a frame, and the scores."""
    pipeline, times = visword.from_recipe("video", {"segmenter.flow": flow}), []
    for _ in range(turns):
        start = time.perf_counter()
        results = list(pipeline.segment_video(clip))
        times.append((time.perf_counter() - start) / len(results))
    return min(times), visword.score_video(results, truth)


def _discs(speed: int, seed: int, count: int = 60) -> tuple[np.ndarray, np.ndarray]:
    """The frames, and their truth: 1 for the ground, and a number for each disc."""
    rng = np.random.default_rng(seed)
    ground = cv2.resize(data.coffee(), (360, 240), interpolation=cv2.INTER_AREA)[40:200]
    frames = np.stack([ground[:, _bounced(t * speed / 2, 120) :][:, :240] for t in range(count)])
    truth = np.ones(frames.shape[:3], np.uint8)
    for label, photo in enumerate([data.astronaut(), data.chelsea(), data.rocket()] * 2, 2):
        (top, left), start, angle = rng.integers(0, 130, 2), rng.uniform(0, 400, 2), rng.uniform(0, 2 * np.pi)
        texture = cv2.resize(photo, (200, 200), interpolation=cv2.INTER_AREA)[top : top + 41, left : left + 41]
        for t in range(count):
            x, y = map(_bounced, start + t * speed * np.array([np.cos(angle), np.sin(angle)]), (199, 119))
            frames[t, y : y + 41, x : x + 41][_DISC] = texture[_DISC]
            truth[t, y : y + 41, x : x + 41][_DISC] = label
    return (frames + rng.normal(0, 2, frames.shape)).clip(0, 255).astype(np.uint8), truth


def _bounced(distance: float, room: int) -> int:
    return int(abs((distance + room) % (2 * room) - room))
