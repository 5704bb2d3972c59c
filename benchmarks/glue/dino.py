"""DINOv2-small with a linear SVM, as a plain batched script: dino.py TRAIN TEST TABLE.csv.

Images are squeezed to 224×224. The vector is the class token and the mean patch token.
"""

import csv
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from transformers import AutoModel

BATCH = 16
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
MEAN, DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


def read(path: Path) -> np.ndarray:
    image = Image.open(path).convert("RGB").resize((224, 224), Image.Resampling.BICUBIC)
    return ((np.asarray(image, np.float32) / 255 - MEAN) / DEVIATION).transpose(2, 0, 1)


def vectors(model: torch.nn.Module, paths: list[Path]) -> np.ndarray:
    rows = []
    with torch.inference_mode():
        for start in range(0, len(paths), BATCH):
            pixels = torch.from_numpy(np.stack([read(path) for path in paths[start : start + BATCH]]))
            tokens = model(pixel_values=pixels.to(DEVICE)).last_hidden_state
            rows.append(torch.cat([tokens[:, 0], tokens[:, 1:].mean(dim=1)], dim=1).cpu().numpy())
    return normalize(np.concatenate(rows))


def main(train: str, test: str, table: str) -> None:
    model = AutoModel.from_pretrained("facebook/dinov2-small").to(DEVICE).eval()
    known, unknown = (sorted(Path(folder).glob("*/*.jpg")) for folder in (train, test))
    svm = LinearSVC().fit(vectors(model, known), [path.parent.name for path in known])
    with open(table, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [("path", "label"), *zip(unknown, svm.predict(vectors(model, unknown)), strict=True)]
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
