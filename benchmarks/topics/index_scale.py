"""An index of 100,000 images. Its postings are synthetic: 1,000 distinct words an image, drawn with the frequencies
that a vocabulary learned on half of ukbench400 has in the other half, each with the payload of a real posting."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import visword
from harness.data import data_set
from harness.results import Result, Row
from visword.indexes.contents import pack
from visword.indexes.database import write_lock
from visword.indexes.writer import Entry, File, writing_to
from visword.pipelines.collection_sample import words_for

IMAGES, WORDS_AN_IMAGE, BATCH, QUERIES = 100_000, 1000, 100, 100


def large_asmk() -> Iterator[Row]:
    """Adding to, opening and ranking 100,000 synthetic images under the recipe retrieval."""
    yield from _large("retrieval", IMAGES)


def large_tfidf() -> Iterator[Row]:
    """The same under retrieval-tfidf."""
    yield from _large("retrieval-tfidf", IMAGES)


def _large(recipe: str, count: int) -> Iterator[Row]:
    files = sorted(data_set("ukbench400").rglob("*.jpg"))
    learning, held_out = files[:200], files[200:]
    model = visword.from_recipe(recipe, {"vocabulary.words": words_for(count * WORDS_AN_IMAGE)}).fit(learning)
    real = list(model.describe_all(held_out))
    synthetic = _synthesizer([found.signatures[0] for found in real])
    title = f"{recipe}, {count:,} synthetic images, {model.fitted_.vocabulary.words:,} words"
    with TemporaryDirectory() as folder:
        path = visword.ImageIndex.create(Path(folder, "index"), model, learning[:1]).path
        seconds = np.array([_append(path, start, synthetic) for start in range(0, count, BATCH)])
        for name, part in zip(("first", "second", "third", "last"), np.array_split(seconds, 4), strict=True):
            spread = f"median {np.median(part) * 1e3:.0f} ms, worst {part.max():.1f} s"
            yield Row(f"{title}: storing {BATCH}, mean of the {name} quarter", Result(part.mean(), spread))
        yield Row(f"{title}: opening and a first query", Result(_opening(path, synthetic()), _sizes(path, count, real)))
        queries = {
            f"{WORDS_AN_IMAGE:,} words": [synthetic() for _ in range(QUERIES)],
            "real queries": [found.signatures[0] for found in model.describe_all(held_out[:QUERIES], query=True)],
        }
        for name, signatures in queries.items():
            with visword.open_index(path).snapshot() as view:
                first, again = ([_timed(view.rank, [query], 100) for query in signatures] for _ in range(2))
            words = np.mean([len(query.words) for query in signatures])
            note = f"{words:,.0f} words; {np.mean(first) * 1e3:.1f} ms while the lists are mapped and checked"
            yield Row(f"{title}: ranking, {name}", Result(float(np.mean(again)), note))


def _synthesizer(real: Sequence[visword.Signature]) -> Callable[[], visword.Signature]:
    rng = np.random.default_rng(0)
    words, payload = (np.concatenate(column) for column in zip(*(each[:2] for each in real), strict=True))
    norm = float(np.median([each.norm for each in real]))

    def draw() -> visword.Signature:
        rows = rng.integers(len(words), size=3 * WORDS_AN_IMAGE // 2)
        rows = rows[np.sort(np.unique(words[rows], return_index=True)[1])[:WORDS_AN_IMAGE]]
        rows = rows[np.argsort(words[rows])]
        return visword.Signature(words[rows], payload[rows], norm)

    return draw


def _append(path: Path, start: int, synthetic: Callable[[], visword.Signature]) -> float:
    """The seconds that `add` spends once the images are described. These have no features and a blank thumbnail."""
    entries = []
    for i in range(start, start + BATCH):
        file, signatures = File(f"/synthetic/{i}.jpg", "", f"{i:016x}", 1), [synthetic()]
        contents = pack(signatures, np.zeros((1, 1), np.uint8), None)
        entries.append(Entry(file, None, (640, 480), file.digest, signatures, contents))
    began = time.perf_counter()
    with write_lock(path), writing_to(path) as writer:
        edition = writer.edition("current")
        assert edition
        writer.append(edition, entries)
    return time.perf_counter() - began


def _opening(path: Path, query: visword.Signature) -> float:
    began = time.perf_counter()
    with visword.open_index(path).snapshot() as view:
        view.rank([query], 100)
    return time.perf_counter() - began


def _sizes(path: Path, count: int, real: Sequence[Any]) -> str:
    lists, database = (sum(file.stat().st_size for file in path.glob(f"*.{end}")) for end in ("lists", "sqlite"))
    contents = [pack(found.signatures, found.thumbnail, found.features) for found in real]
    thumbnail = np.mean([len(each.thumbnail) for each in contents])
    features = sum(len(each.features or b"") for each in contents) / sum(len(f.features.keypoints) for f in real)
    return (
        f"bytes an image: lists {lists / count:,.0f} in {len(list(path.glob('*.lists')))} segments, record "
        f"{database / count:,.0f}; a real one adds {thumbnail:,.0f} of thumbnail and {features:.0f} a keypoint"
    )


def _timed(function: Callable[..., Any], *arguments: Any) -> float:
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began
