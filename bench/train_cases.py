"""The cases of train.py, and their made-up data.

A case named after a public data set has only its shape. The seed and the order of the random draws
define the data: change either, and the recorded losses no longer compare.
"""

# Only the sparse case needs SciPy and scikit-learn.
# mypy: disable-error-code="import-not-found, import-untyped"

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

SEED = 2026
LOGISTIC, SQUARED_ERROR, SOFTMAX = "binary:logistic", "reg:squarederror", "multi:softprob"
INFORMATIVE_FEATURES = 28
BLOCK_ROWS = 1 << 14  # large arrays are handled in blocks, to keep temporaries small

Floats = NDArray[np.float32]
Labelled = tuple[Any, NDArray[Any]]  # features, dense or in SciPy's CSR form, and labels


@dataclass(frozen=True)
class Data:
    draw: Callable[["Data", np.random.Generator], Labelled]
    rows: int
    features: int
    missing_share: float = 0
    classes: int = 0
    one_hot_features: int = 0  # the last features, of which exactly one is 1
    category_counts: tuple[int, ...] = ()  # of the first features
    entries_per_row: int = 0  # above 0, the data is sparse

    @property
    def objective(self) -> str:
        if self.draw is regression:
            return SQUARED_ERROR
        return SOFTMAX if self.classes else LOGISTIC

    @property
    def description(self) -> str:
        facts = {
            "regression": self.objective == SQUARED_ERROR,
            f"{self.classes} classes": self.classes,
            f"{self.missing_share:.0%} missing": self.missing_share,
            f"{self.one_hot_features} one-hot": self.one_hot_features,
            f"{len(self.category_counts)} categorical": self.category_counts,
            f"sparse at {self.entries_per_row} draws a row": self.entries_per_row,
        }
        shape = f"{self.rows:,} x {self.features:,}"
        return ", ".join([shape, *(text for text, applies in facts.items() if applies)])


def row_blocks(array: Floats) -> list[Floats]:
    return [array[first : first + BLOCK_ROWS] for first in range(0, len(array), BLOCK_ROWS)]


def normal(random: np.random.Generator, *shape: int) -> Floats:
    return random.standard_normal(shape, dtype=np.float32)


def interactions(features: Floats) -> Floats:
    """Each pair of neighbouring features adds an interaction, weaker than the pair before."""
    total = np.zeros(len(features), np.float32)
    for block, sums in zip(row_blocks(features), row_blocks(total), strict=True):
        for pair in range(min(features.shape[1], INFORMATIVE_FEATURES) // 2):
            first, second = block[:, 2 * pair], block[:, 2 * pair + 1]
            sums += (first * second + np.sin(2 * first) + 0.5 * second) / (1 + pair / 2)
    return total


def binary(data: Data, random: np.random.Generator) -> Labelled:
    features = normal(random, data.rows, data.features)
    labels = interactions(features) + random.logistic(size=data.rows) > 0
    for block in row_blocks(features) if data.missing_share else []:
        is_missing = random.random(block.shape, dtype=np.float32) < data.missing_share
        np.putmask(block, is_missing, np.nan)
    return features, labels


def regression(data: Data, random: np.random.Generator) -> Labelled:
    features = normal(random, data.rows, data.features)
    return features, interactions(features) + normal(random, data.rows)


def multiclass(data: Data, random: np.random.Generator) -> Labelled:
    """The class is the highest of noisy linear scores, in which ten features weigh most."""
    features = normal(random, data.rows, data.features)
    if data.one_hot_features:
        chosen = random.integers(data.one_hot_features, size=data.rows)
        features[:, -data.one_hot_features :] = chosen[:, None] == np.arange(data.one_hot_features)
    strong, weak = np.hsplit(features, [10])
    scores = strong @ normal(random, strong.shape[1], data.classes)
    scores += weak @ normal(random, weak.shape[1], data.classes) / 8
    return features, np.argmax(scores + random.gumbel(size=scores.shape), axis=1)


def categorical(data: Data, random: np.random.Generator) -> Labelled:
    """Low codes are the most common, and each category has a random effect on the label."""
    features = normal(random, data.rows, data.features)
    scores = interactions(features[:, len(data.category_counts) :])
    for column, count in enumerate(data.category_counts):
        codes = (count * np.square(random.random(data.rows))).astype(np.intp)
        features[:, column] = codes
        scores += normal(random, count)[codes] / 2
    return features, scores + random.logistic(size=data.rows) > 0


def bag_of_words(data: Data, random: np.random.Generator) -> Labelled:
    """Low columns are the most common, and a fifth of the columns affect the label."""
    from scipy import sparse

    entries = data.rows * data.entries_per_row
    columns = np.power(data.features, random.random(entries)).astype(np.int32) - 1
    values = random.random(entries, dtype=np.float32) + np.float32(0.01)
    row_starts = np.arange(0, entries + 1, data.entries_per_row)
    features = sparse.csr_matrix((values, columns, row_starts), shape=(data.rows, data.features))
    features.sum_duplicates()
    weights = random.standard_normal(data.features)
    weights[random.random(data.features) >= 0.2] = 0
    scores = features @ weights
    return features, scores + random.logistic(size=data.rows) > np.median(scores)


def path_of(data: Data, folder: Path) -> Path:
    """The file that rowpart-gbdt reads: LibSVM text, or a matrix with the label in column 0."""
    name = f"{data.draw.__name__}-{data.rows}x{data.features}"
    return folder / (name + (".libsvm" if data.entries_per_row else ".npy"))


def write(data: Data, folder: Path) -> None:
    path = path_of(data, folder)
    if path.exists():
        return
    features, labels = data.draw(data, np.random.default_rng(SEED))
    labels = labels.astype(np.float32)
    unfinished = path.with_stem(f"unfinished-{os.getpid()}")
    if data.entries_per_row:
        from scipy import sparse
        from sklearn.datasets import dump_svmlight_file

        # The peers load these copies, which is much quicker than parsing the text.
        sparse.save_npz(path.with_suffix(".npz"), features, compressed=False)
        np.save(path.with_suffix(".npy"), labels)
        dump_svmlight_file(features, labels, str(unfinished))
    else:
        np.save(unfinished, np.hstack([labels[:, None], features]))
    unfinished.rename(path)


def read(path: Path, on_gpu: bool) -> Labelled:
    """Dense features can go to the GPU, where the peers bin them much sooner."""
    if path.suffix == ".libsvm":
        from scipy import sparse

        return sparse.load_npz(path.with_suffix(".npz")), np.load(path.with_suffix(".npy"))
    table = np.load(path, mmap_mode="r")
    if on_gpu:
        import cupy

        host_table, table = table, cupy.empty(table.shape, table.dtype)
        table.set(host_table)  # cupy.asarray would first pin a copy of it all
        return table[:, 1:].copy(), table[:, 0].get()
    return np.array(table[:, 1:]), np.array(table[:, 0])


@dataclass(frozen=True)
class Case:
    name: str
    data: Data
    rounds: int = 100
    max_depth: int = 8  # 0 is no limit
    max_leaves: int = 0  # above 0, trees grow leaf-wise
    max_bin: int = 256
    colsample_bytree: float = 1
    multi_strategy: str = "one_output_per_tree"

    @property
    def parameters(self) -> dict[str, Any]:
        """By XGBoost's names, which are also rowpart-gbdt's."""
        names = ("max_depth", "max_leaves", "max_bin", "colsample_bytree", "multi_strategy")
        return {name: getattr(self, name) for name in names} | {
            "objective": self.data.objective,
            "eta": 0.1,
            "grow_policy": "lossguide" if self.max_leaves else "depthwise",
        }


CASES = [
    Case("train/100k", Data(binary, 100_000, 28)),
    Case("train/1m", Data(binary, 1_000_000, 28)),
    Case("train/1m-leafwise", Data(binary, 1_000_000, 28), max_depth=0, max_leaves=255),
    Case("train/10m", Data(binary, 10_000_000, 28)),
    Case("train/10m-leafwise", Data(binary, 10_000_000, 28), max_depth=0, max_leaves=255),
    Case("train/wide", Data(binary, 400_000, 500)),
    Case("train/year", Data(regression, 515_000, 90)),
    Case("train/epsilon", Data(binary, 400_000, 2000), 30),
    Case("train/bosch", Data(binary, 1_000_000, 968, missing_share=0.81), 30),
    Case("train/airline", Data(binary, 50_000_000, 13), 30),
    Case(
        "train/flights",
        Data(categorical, 10_000_000, 8, category_counts=(12, 31, 7, 22, 300, 300)),
        30,
    ),
    Case("train/covtype", Data(multiclass, 581_000, 54, classes=7, one_hot_features=44), 30),
    Case("train/classes", Data(multiclass, 200_000, 100, classes=100), 10, max_depth=6),
    Case("train/deep12", Data(binary, 1_000_000, 28), 30, max_depth=12),
    Case("train/deep20", Data(binary, 1_000_000, 28), 10, max_depth=20),
    Case("train/bins1024", Data(binary, 10_000_000, 28), 30, max_bin=1024),
    Case("train/sampled", Data(binary, 400_000, 500), colsample_bytree=0.1),
    Case("train/words", Data(bag_of_words, 500_000, 50_000, entries_per_row=100), 10),
]
CASES += [
    replace(case, name=case.name.replace("train", "vector"), multi_strategy="multi_output_tree")
    for case in CASES
    if case.data.classes
]
