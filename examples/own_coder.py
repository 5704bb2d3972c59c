"""A coder of one's own beside the built-in one, on the demo's pictures. Run `visword demo` first."""

import sys

import numpy as np

import visword


@visword.register("triangle")
class Triangle(visword.Coder):
    """How much nearer than average each word is (Coates, Lee and Ng 2011)."""

    def encode(self, X: np.ndarray, vocabulary: visword.Vocabulary) -> np.ndarray:
        words = vocabulary.words_
        squares = (X**2).sum(axis=1, keepdims=True) - 2 * X @ words.T + (words**2).sum(axis=1)
        distances = np.sqrt(np.maximum(squares, 0))
        return np.maximum(0, distances.mean(axis=1, keepdims=True) - distances)


if __name__ == "__main__":
    folder = sys.argv[1] if len(sys.argv) > 1 else "visword-demo/images"
    for row in visword.compare("spm", folder, grid={"coder": ["vq", "triangle"]}).rows:
        print(f"{row.label}: {row.result.mean_per_class_accuracy:.1%}")
