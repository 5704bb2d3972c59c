"""Small clips for the tests."""

import cv2
import numpy as np
from PIL import Image


def moving_square(frames=10, speed=1, noise=3, shape=(32, 48)):
    """RGB frames of a red square that bounces over a noisy ground, and where it is."""
    masks = np.zeros((frames, *shape), bool)
    room = shape[1] - 12
    for t, mask in enumerate(masks):
        x = abs((t * speed + room) % (2 * room) - room)
        mask[4:16, x : x + 12] = True
    clip = np.where(masks[..., None], (210, 40, 40), (60, 90, 150))
    return (clip + np.random.default_rng(0).normal(0, noise, clip.shape)).astype(np.uint8), masks


def write_video(path, frames, codec="mp4v"):
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*codec), 10, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    writer.release()
    return path


def write_frames(folder, frames):
    """With numbers that are not padded."""
    folder.mkdir(parents=True)
    for i, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / f"frame{i + 1}.png")
    return folder
