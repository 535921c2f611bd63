#!/usr/bin/env python3
"""Time a random forest of rowpart's parts beside scikit-learn's, and give the accuracy of both.

    bench/forest.py --device cpu --json bench/results/cpu_forest.json
    bench/forest.py --device cuda

Both grow bootstrapped Gini trees on the first rows of train/covtype, and are scored on the others.
The time covers all of fitting from floats, and so rowpart's binning. scikit-learn always runs on
the CPU. It needs the rowpart package and scikit-learn, and CuPy on a GPU.
"""

import argparse
import importlib
import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from sklearn.ensemble import RandomForestClassifier
from train import device_name
from train_cases import CASES, SEED

import rowpart

DATA = next(case.data for case in CASES if case.name == "train/covtype")
TRAINING_ROWS, DEPTH, FEATURES_A_NODE = 500_000, 16, 7
WARM_UP_ROWS = 1_000  # a first, untimed fit starts CUDA and the threads

Classifier = Callable[[Any], Any]  # from rows to their classes


def fit_rowpart(features: Any, labels: Any, options: argparse.Namespace) -> Classifier:
    arrays = importlib.import_module("cupy" if options.device == "cuda" else "numpy")
    rows = features
    if options.device == "cuda":
        rows = arrays.empty(features.shape, features.dtype)
        rows.set(features)  # cupy.asarray would first pin a copy of it all
    classes = rowpart.ClassLabels(arrays.asarray(labels, "int32"), DATA.classes)
    cuts = rowpart.Cuts.find(rows)
    bins = rowpart.Bins(rows, cuts)
    grower = rowpart.Grower(
        cuts.layout,
        len(rows),
        like=rows,
        outputs=DATA.classes,
        rules=rowpart.SplitRules(reg_lambda=0),
        eta=1,
        max_depth=DEPTH,
        colsample_bynode=FEATURES_A_NODE / DATA.features,
        max_trees=options.group,
    )
    forest = rowpart.Forest(DATA.features, outputs=DATA.classes, like=rows)
    for first in range(0, options.trees, options.group):
        seeds = range(first, min(first + options.group, options.trees))
        bags = [rowpart.draw_bag(len(rows), seed, like=rows) for seed in seeds]
        for tree in grower.grow_group(bins, [classes] * len(seeds), bags=bags, seeds=seeds):
            forest.append(tree, cuts)
    len(forest)  # waits for the GPU
    return lambda new: np.array(forest.predict(arrays.asarray(new)).argmax(axis=1).tolist())


def fit_sklearn(features: Any, labels: Any, options: argparse.Namespace) -> Classifier:
    forest = RandomForestClassifier(
        options.trees,
        max_depth=DEPTH,
        max_features=FEATURES_A_NODE,
        n_jobs=options.threads,
        random_state=SEED,
    )
    classify: Classifier = forest.fit(features, labels).predict
    return classify


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--device", choices=["cuda", "cpu"], default="cuda")
    add("--trees", type=int, default=100)
    add("--group", type=int, help="trees grown side by side; by default 8 on a GPU, else 1")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--json", type=Path, help="also write the figures to this file")
    options = parser.parse_args()
    if options.group is None:
        options.group = 8 if options.device == "cuda" else 1
    if min(options.trees, options.group, options.threads) <= 0:
        parser.error("--trees, --group and --threads must be above 0")
    return options


def main() -> None:
    options = parse_options()
    rowpart.set_num_threads(options.threads)
    features, labels = DATA.draw(DATA, np.random.default_rng(SEED))
    ms, accuracy = {}, {}
    print(f"{'library':12}{'ms a tree':>12}{'accuracy':>10}")
    for library, fit in (("rowpart", fit_rowpart), ("sklearn", fit_sklearn)):
        fit(features[:WARM_UP_ROWS], labels[:WARM_UP_ROWS], options)
        start = time.perf_counter()
        classify = fit(features[:TRAINING_ROWS], labels[:TRAINING_ROWS], options)
        ms[library] = round(1000 * (time.perf_counter() - start) / options.trees, 3)
        is_right = classify(features[TRAINING_ROWS:]) == labels[TRAINING_ROWS:]
        accuracy[library] = round(float(is_right.mean()), 4)
        print(f"{library:12}{ms[library]:12.1f}{accuracy[library]:10.4f}", flush=True)

    case = {"name": "forest/covtype", "trees": options.trees, "ms": ms, "accuracy": accuracy}
    report = {
        "version": rowpart.__version__,
        "device": device_name(options.device),
        "threads": options.threads,
        "peers": {"sklearn": sklearn.__version__},
        "cases": [case],
    }
    if options.json:
        options.json.write_text(json.dumps(report, indent=1) + "\n")


if __name__ == "__main__":
    main()
