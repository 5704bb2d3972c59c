"""Train on one folder of class folders and predict another with the glue alone. It imports no visword."""

import argparse
import csv
import importlib
from pathlib import Path

from harness.blas import clear_overrides
from harness.data import image_files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=["spm", "llc", "scspm", "fisher"])
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--step", type=int, required=True)
    parser.add_argument("--sizes", type=int, nargs="+", required=True)
    parser.add_argument("--words", type=int, required=True)
    options = parser.parse_args()

    clear_overrides()
    from glue.classify import classify
    from glue.encode import encode_all

    method = importlib.import_module(f"glue.{options.method}")
    train, test = image_files(options.train), image_files(options.test)
    vectors = encode_all(method.learn, train, test, options.step, options.sizes, options.words)
    labels, scores = classify(method.gram(vectors, len(train)), [file.parent.name for file in train])
    with options.output.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("path", "label", "score"), *zip(test, labels, scores, strict=True)])


if __name__ == "__main__":
    main()
