"""One image's way along one line, with the results that encoding throws away."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from visword.codes import Codes, DenseCodes, SparseCodes
from visword.components import call
from visword.features import Features, Keypoints
from visword.matrices import Matrix, as_matrix
from visword.pipelines.lines import Line, Memo
from visword.readers.descriptors import Unplaced, read_features
from visword.readers.images import Source

# Codes are made dense about this many values at a time.
_BLOCK_VALUES = 1 << 21


class Trace:
    """The tiles' features are joined. With `mirrored`, it is the way of the mirror image."""

    def __init__(self, line: Line, source: Source, memo: Memo, *, mirrored: bool = False) -> None:
        self.line = line = line.mirrored if mirrored else line
        self.mirrored = mirrored
        self.pixels: np.ndarray | None = None  #: preprocessed; None for the user's own descriptors
        if line.settings.descriptors:
            self.raw = read_features(source, line.settings)
            self.size = self.raw.keypoints.image_size
        else:
            picture = line.picture(source, memo)
            self.pixels, self.size = picture.pixels, picture.size
            if line.keys.features not in memo:
                parts = [line.extract(picture.pixels, tile) for tile in line.tiles(picture.pixels)]
                memo[line.keys.features] = Features.joined(parts)
            self.raw = memo[line.keys.features]
        self.placed = not isinstance(self.raw.keypoints, Unplaced)
        self.features = line.projected(self.raw, {})

    @cached_property
    def codes(self) -> Codes:
        return self.line.codes(self.features)

    @cached_property
    def keypoints(self) -> Keypoints:
        """In the coordinates of the upright original."""
        points = self.features.keypoints
        if self.mirrored:
            xy = np.column_stack([points.image_size[0] - 1 - points.xy[:, 0], points.xy[:, 1]])
            points = Keypoints(xy, points.size, np.pi - points.angle, points.response, points.image_size)
        return points.rescaled(self.size)

    def pool(self, codes: Codes, keypoints: Keypoints | None = None) -> Matrix:
        """The pooler's cells for these codes, which by default belong to all the keypoints."""
        keypoints = self.features.keypoints if keypoints is None else keypoints
        return as_matrix(call(self.line.chain.pooler.pool, codes, keypoints, image=self.pixels))

    def entries(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The keypoints, columns and values of the codes that are not zero, a block of keypoints at a time."""
        codes = self.codes
        if isinstance(codes, SparseCodes):
            used = codes.weight != 0
            yield np.repeat(np.arange(len(codes)), np.diff(codes.starts))[used], codes.index[used], codes.weight[used]
            return
        step = max(1, _BLOCK_VALUES // codes.width)
        for start in range(0, len(codes), step):
            block = slice(start, start + step)
            # Codes in a coder's own form can be too large to be dense all at once, so parts are coded again.
            dense = codes.rows[block] if isinstance(codes, DenseCodes) else self._dense(block)
            places = np.flatnonzero(dense != 0)
            rows, columns = np.divmod(places, codes.width)
            yield rows + start, columns, dense.ravel()[places]

    @cached_property
    def words(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Each keypoint's word, and how far it is from it. None without a vocabulary.

        That is the word of its strongest code, or where codes are not one number a word, the nearest.
        """
        if self.line.chain.vocabulary is None:
            return None
        rows, words = real_rows(self.features.descriptors), real_rows(self.line.chain.vocabulary.words_)
        if rows.shape[1:] != words.shape[1:]:
            return None
        chosen = self.strongest_columns() if self.codes.width == len(words) else nearest_words(rows, words)
        return chosen, np.square(rows - words[chosen]).sum(axis=1)

    def strongest_columns(self) -> np.ndarray:
        strongest = np.zeros(len(self.codes), np.intp)
        for keypoints, columns, values in self.entries():
            order = np.lexsort((-np.abs(values), keypoints))
            coded, firsts = np.unique(keypoints[order], return_index=True)
            strongest[coded] = columns[order[firsts]]
        return strongest

    def _dense(self, block: slice) -> np.ndarray:
        return self.line.codes(self.features.take(block)).to_dense()


def real_rows(rows: np.ndarray) -> np.ndarray:
    """Descriptors as numbers, with packed bits unpacked."""
    return np.unpackbits(rows, axis=1, bitorder="little").astype(np.float32) if rows.dtype == np.uint8 else rows


def nearest_words(rows: np.ndarray, words: np.ndarray) -> np.ndarray:
    lengths, parts = np.square(words).sum(axis=1), np.array_split(rows, 1 + len(rows) * len(words) // _BLOCK_VALUES)
    return np.concatenate([(lengths - 2 * part @ words.T).argmin(axis=1) for part in parts])
