#!/usr/bin/env python3
"""Time a rowpart forest beside XGBoost's inplace_predict, on the same trees and float32 rows.

    bench/predict.py --device cuda --json bench/results/h100_predict.json
    bench/predict.py --device cpu --max-rows 100000

XGBoost trains each model, and its splits are copied into the forest. The rows are already on the
device, and each time is the fastest of several calls that return new margins. It needs the rowpart
package, NumPy and XGBoost, and CuPy on a GPU. It fails if the two disagree.
"""

import argparse
import importlib
import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from train import device_name, pattern
from train_cases import CASES, SEED, Case

import rowpart

TRAINING_CASES = {"predict/1m": "train/1m", "predict/classes": "train/classes"}
TOLERANCE = 1e-4  # on a GPU, XGBoost may add the trees in another order


def train(case: Case, rows: Any, labels: Any, options: argparse.Namespace) -> Any:
    """A model whose margins start at 0."""
    xgboost = importlib.import_module("xgboost")
    classes = case.data.classes
    parameters = case.parameters | {"num_class": classes, "base_score": 0 if classes else 0.5}
    parameters |= {"device": options.device, "nthread": options.threads}
    matrix = xgboost.QuantileDMatrix(rows, labels, max_bin=case.max_bin, nthread=options.threads)
    model = xgboost.train(parameters, matrix, case.rounds)
    if options.device == "cuda" and '"device":"cuda' not in model.save_config():
        sys.exit("XGBoost fell back to the CPU")
    return model


def splits_of(tree: dict[str, Any]) -> list[rowpart.Split]:
    names = ("left_children", "right_children", "split_indices", "split_conditions", "default_left")
    nodes = zip(*(tree[name] for name in names), strict=True)
    return [
        rowpart.Split(node, left, right, feature, threshold=threshold, missing_left=bool(default))
        for node, (left, right, feature, threshold, default) in enumerate(nodes)
        if left >= 0
    ]


def forest_of(model: Any, outputs: int, rows: Any, arrays: Any) -> tuple[rowpart.Forest, int]:
    """With its number of nodes."""
    stored = json.loads(model.save_raw("json"))["learner"]["gradient_booster"]["model"]
    forest = rowpart.Forest(rows.shape[1], outputs=outputs, like=rows)
    for tree, output in zip(stored["trees"], stored["tree_info"], strict=True):
        values = arrays.asarray(tree["split_conditions"], "float32")
        forest.append_splits(splits_of(tree), values, output=output)
    return forest, sum(len(tree["left_children"]) for tree in stored["trees"])


def time_case(name: str, options: argparse.Namespace) -> dict[str, Any]:
    on_gpu = options.device == "cuda"
    arrays = importlib.import_module("cupy" if on_gpu else "numpy")
    case = next(case for case in CASES if case.name == TRAINING_CASES[name])
    data = replace(case.data, rows=min(case.data.rows, options.max_rows))
    features, labels = data.draw(data, np.random.default_rng(SEED))
    rows = arrays.asarray(features)
    model = train(case, rows, labels.astype(np.float32), options)
    forest, nodes = forest_of(model, data.classes or 1, rows, arrays)

    def ms_when_idle() -> float:
        if on_gpu:
            arrays.cuda.Device().synchronize()
        return 1000 * time.perf_counter()

    calls: dict[str, Callable[[], Any]] = {
        "rowpart": lambda: forest.predict(rows),
        "xgboost": lambda: model.inplace_predict(rows, predict_type="margin"),
    }
    difference = float(abs(calls["rowpart"]() - calls["xgboost"]()).max())
    if not difference <= TOLERANCE:
        sys.exit(f"{name}: the margins differ by up to {difference}")
    times: dict[str, list[float]] = {library: [] for library in calls}
    # They take turns, so that a busy spell of the machine slows both.
    for library, call in list(calls.items()) * options.repeats:
        start = ms_when_idle()
        call()
        times[library].append(ms_when_idle() - start)
    return {
        "name": name,
        "data": data.description,
        "trees": len(forest),
        "nodes": nodes,
        "largest_difference": difference,
        "ms": {library: round(min(each), 4) for library, each in times.items()},
    }


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--device", choices=["cuda", "cpu"], default="cuda")
    add("--filter", type=pattern, default="", help="a regular expression; default: all")
    add("--max-rows", type=int, default=sys.maxsize, help="shrink the cases that have more")
    add("--repeats", type=int, default=10, help="keep the fastest of this many calls")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--json", type=Path, help="also write the figures to this file, after each case")
    options = parser.parse_args()
    if min(options.max_rows, options.repeats, options.threads) <= 0:
        parser.error("--max-rows, --repeats and --threads must be above 0")
    if not any(map(options.filter.search, TRAINING_CASES)):
        parser.error(f"no case matches; they are {', '.join(TRAINING_CASES)}")
    return options


def main() -> None:
    options = parse_options()
    rowpart.set_num_threads(options.threads)
    report: dict[str, Any] = {
        "version": rowpart.__version__,
        "device": device_name(options.device),
        "threads": options.threads,
        "repeats": options.repeats,
        "peers": {"xgboost": importlib.import_module("xgboost").__version__},
        "cases": [],
    }
    print(f"{'case':20}{'rowpart ms':>12}{'xgboost ms':>12}{'ratio':>8}{'difference':>12}")
    for name in filter(options.filter.search, TRAINING_CASES):
        figures = time_case(name, options)
        ours, theirs = figures["ms"].values()
        difference = figures["largest_difference"]
        print(
            f"{name:20}{ours:12.3f}{theirs:12.3f}{ours / theirs:8.2f}{difference:12.1e}", flush=True
        )
        report["cases"].append(figures)
        if options.json:
            options.json.write_text(json.dumps(report, indent=1) + "\n")


if __name__ == "__main__":
    main()
