#!/usr/bin/env python3
"""Time rowpart-gbdt on the train/ workloads and, on the CPU, XGBoost and LightGBM beside it.

    bench/train.py build/h100/rowpart-gbdt --device cuda
    bench/train.py build/h100/rowpart-gbdt --device cuda --filter 'train/(100k|1m)$'
    bench/train.py build/cpu/rowpart-gbdt --device cpu --rounds 20 --repeats 3

Every case is logistic, with eta 0.1 and 256 bins. The time of a round leaves out reading and
binning, and is the least of the repeats. Only NumPy is needed; a peer that is not installed is left
out. Making 10M rows takes seconds, so the files are kept in --data for the next run, where they
can also be given to a profiler: --show prints each command.
"""

import argparse
import importlib
import importlib.util
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

ETA, BINS, DEPTH, LEAVES = 0.1, 256, 8, 255
SEED, INFORMATIVE_FEATURES, BLOCK_ROWS = 2026, 28, 1 << 14

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Workload:
    rows: int
    features: int
    missing_share: float = 0


@dataclass(frozen=True)
class Case:
    name: str
    workload: Workload
    leafwise: bool = False


CASES = [
    Case("train/100k", Workload(100_000, 28)),
    Case("train/1m", Workload(1_000_000, 28)),
    Case("train/1m-leafwise", Workload(1_000_000, 28), leafwise=True),
    Case("train/1m-missing", Workload(1_000_000, 28, 0.1)),
    Case("train/10m", Workload(10_000_000, 28)),
    Case("train/10m-leafwise", Workload(10_000_000, 28), leafwise=True),
    Case("train/wide", Workload(400_000, 500)),
]
DEFAULT_FILTER = {"cuda": "", "cpu": "train/1m(-leafwise)?$"}


@dataclass(frozen=True)
class Result:
    round_ms: float
    loss: float
    binning_seconds: float
    peak_mb: float | None = None


def signal_of(features: Floats) -> Floats:
    """Each pair of neighbouring features adds an interaction, weaker than the pair before."""
    signal = np.zeros(len(features), np.float32)
    for pair in range(min(features.shape[1], INFORMATIVE_FEATURES) // 2):
        first, second = features[:, 2 * pair], features[:, 2 * pair + 1]
        signal += (first * second + np.sin(2 * first) + 0.5 * second) / (1 + pair / 2)
    return signal


def generate(workload: Workload) -> Floats:
    """The label, then the features. Blocks keep the work in cache, and draw the same stream."""
    random = np.random.default_rng(SEED)
    table = np.empty((workload.rows, 1 + workload.features), np.float32)
    blocks = [table[first : first + BLOCK_ROWS] for first in range(0, workload.rows, BLOCK_ROWS)]

    def fill(block: Floats, features: Floats) -> None:
        block[:, 0], block[:, 1:] = signal_of(features), features

    with ThreadPoolExecutor(4) as helpers:
        shapes = [(len(block), workload.features) for block in blocks]
        drawn = (random.standard_normal(shape, dtype=np.float32) for shape in shapes)
        list(helpers.map(fill, blocks, drawn))
    table[:, 0] = table[:, 0] + random.logistic(size=workload.rows) > 0
    for block in blocks if workload.missing_share else []:
        features = block[:, 1:]
        features[random.random(features.shape) < workload.missing_share] = np.nan
    return table


def file_of(workload: Workload, folder: Path) -> Path:
    path = folder / f"{workload.rows}x{workload.features}-{workload.missing_share}.npy"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(f".{os.getpid()}.npy")
        np.save(unfinished, generate(workload))
        unfinished.rename(path)
    return path


def time_rowpart(case: Case, path: Path, options: argparse.Namespace) -> Result:
    flags = f"--objective binary:logistic --eta {ETA} --max-bin {BINS} --rounds {options.rounds}"
    flags += f" --device {options.device} --threads {options.threads}"
    if case.leafwise:
        flags += f" --grow-policy lossguide --max-leaves {LEAVES} --max-depth 0"
    else:
        flags += f" --max-depth {DEPTH}"
    command = [options.program, "train", str(path), *flags.split()]
    if options.show:
        print(shlex.join(command))
    # Kernels are loaded up front, so that the times are those of a warm process.
    environment = {"CUDA_MODULE_LOADING": "EAGER", **os.environ}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    if done.returncode:
        sys.exit(f"{case.name} failed:\n{done.stderr}")

    def last(pattern: str) -> float:
        return float(re.findall(pattern, done.stderr)[-1])

    return Result(
        1000 * last(r"boosting ([\d.]+) s") / options.rounds,
        last(r"round \d+: logloss ([\d.e-]+)"),
        last(r"binning ([\d.]+) s"),
        last(r"(\d+) MB once binned") if options.device == "cuda" else None,
    )


def log_loss(labels: Floats, probabilities: Floats) -> float:
    of_the_label = np.where(labels > 0, probabilities, 1 - probabilities)
    return float(-np.log(of_the_label, dtype=np.float64).mean())


def load(path: Path) -> tuple[Floats, Floats]:
    table = np.load(path)
    return table[:, 1:].copy(), table[:, 0].copy()


def time_xgboost(case: Case, path: Path, options: argparse.Namespace) -> Result:
    xgboost = importlib.import_module("xgboost")
    features, labels = load(path)
    settings = {"objective": "binary:logistic", "eta": ETA, "max_bin": BINS, "max_depth": DEPTH}
    if case.leafwise:
        settings |= {"grow_policy": "lossguide", "max_leaves": LEAVES, "max_depth": 0}
    start = time.perf_counter()
    data = xgboost.QuantileDMatrix(features, labels, max_bin=BINS, nthread=options.threads)
    binned = time.perf_counter()
    model = xgboost.train(settings | {"nthread": options.threads}, data, options.rounds)
    round_ms = 1000 * (time.perf_counter() - binned) / options.rounds
    return Result(round_ms, log_loss(labels, model.inplace_predict(features)), binned - start)


def time_lightgbm(case: Case, path: Path, options: argparse.Namespace) -> Result:
    lightgbm = importlib.import_module("lightgbm")
    features, labels = load(path)
    # The last line brings its regularisation to XGBoost's defaults.
    settings = {"objective": "binary", "learning_rate": ETA, "max_bin": BINS - 1, "verbose": -1}
    settings |= {"num_leaves": LEAVES} if case.leafwise else {"num_leaves": 2**DEPTH}
    settings |= {"max_depth": -1 if case.leafwise else DEPTH, "num_threads": options.threads}
    settings |= {"lambda_l2": 1, "min_sum_hessian_in_leaf": 1, "min_data_in_leaf": 1}
    start = time.perf_counter()
    model = lightgbm.Booster(settings, lightgbm.Dataset(features, labels, params=settings))
    binned = time.perf_counter()
    for _ in range(options.rounds):
        model.update()
    round_ms = 1000 * (time.perf_counter() - binned) / options.rounds
    return Result(round_ms, log_loss(labels, model.predict(features)), binned - start)


def run_case(case: Case, options: argparse.Namespace) -> None:
    path = file_of(case.workload, options.data)
    trainers: dict[str, Callable[[], Result]] = {}
    for name, timer in (
        ("rowpart", time_rowpart),
        ("xgboost", time_xgboost),
        ("lightgbm", time_lightgbm),
    ):
        if name == "rowpart" or (options.device == "cpu" and importlib.util.find_spec(name)):
            trainers[name] = partial(timer, case, path, options)

    # In turns, so that a busy spell of the machine falls on all of them.
    turns = [{name: run() for name, run in trainers.items()} for _ in range(options.repeats)]
    times = {name: min(turn[name].round_ms for turn in turns) for name in trainers}
    for name, result in turns[0].items():
        binning = min(turn[name].binning_seconds for turn in turns)
        peak = "" if result.peak_mb is None else f"{result.peak_mb:9.0f}"
        print(f"{case.name:20}{name:10}{times[name]:11.3f}{result.loss:9.5f}{binning:11.3f}{peak}")
    ours = times.pop("rowpart")
    if times:
        print(f"{case.name:20}{ours / min(times.values()):.2f} of the faster peer's time")
    sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", help="the path of rowpart-gbdt")
    parser.add_argument("--device", choices=list(DEFAULT_FILTER), default="cuda")
    parser.add_argument("--filter", help="a regular expression; default: all, or 1M rows on a CPU")
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir(), "rowpart-train"))
    parser.add_argument("--show", action="store_true", help="print rowpart-gbdt's command lines")
    options = parser.parse_args()

    wanted = DEFAULT_FILTER[options.device] if options.filter is None else options.filter
    cases = [case for case in CASES if re.search(wanted, case.name)]
    if not cases:
        parser.error(f"no case matches; they are {', '.join(case.name for case in CASES)}")
    print(f"{'case':20}{'trainer':10}{'ms a round':>11}{'loss':>9}{'binning, s':>11}{'peak MB':>9}")
    for case in cases:
        run_case(case, options)


if __name__ == "__main__":
    main()
