#!/usr/bin/env python3
"""Time xgboost.train with the updater grow_rowpart and with XGBoost's own.

    PYTHONPATH=PREFIX bench/inside_xgboost.py --json bench/results/h100_xgboost.json

PREFIX is where integrations/xgboost/build has installed XGBoost. Both train on one
QuantileDMatrix. The time covers the whole call, and so the updater's copying of the bins. It needs
NumPy, and CuPy on a GPU.
"""

import argparse
import importlib
import json
import math
import os
import re
import sys
import time
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from train import device_name
from train_cases import CASES, SEED, Case

TIMED = ("train/1m", "train/10m", "train/10m-leafwise")
UPDATERS = {"rowpart": {"updater": "grow_rowpart"}, "xgboost": {}}


def time_case(case: Case, options: argparse.Namespace) -> dict[str, Any]:
    xgboost = importlib.import_module("xgboost")
    on_gpu = options.device == "cuda"
    arrays = importlib.import_module("cupy" if on_gpu else "numpy")
    data = replace(case.data, rows=min(case.data.rows, options.max_rows))
    features, labels = data.draw(data, np.random.default_rng(SEED))
    matrix = xgboost.QuantileDMatrix(arrays.asarray(features), labels, nthread=options.threads)
    parameters = case.parameters | {"device": options.device, "nthread": options.threads}
    ms, loss = dict.fromkeys(UPDATERS, math.inf), {}
    # They take turns, so that a busy spell of the machine slows both.
    for library, updater in list(UPDATERS.items()) * options.repeats:
        start = time.perf_counter()
        model = xgboost.train(parameters | updater, matrix, case.rounds)
        ms[library] = min(ms[library], round(1000 * (time.perf_counter() - start) / case.rounds, 4))
        if on_gpu and '"device":"cuda' not in model.save_config():
            sys.exit("XGBoost fell back to the CPU")
        loss[library] = round(float(model.eval(matrix).rpartition(":")[2]), 6)
    return {"name": case.name, "rounds": case.rounds, "ms": ms, "loss": loss}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--device", choices=["cuda", "cpu"], default="cuda")
    add("--max-rows", type=int, default=sys.maxsize, help="shrink the cases that have more")
    add("--repeats", type=int, default=2, help="keep the fastest of this many runs")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--json", type=Path, help="also write the figures to this file, after each case")
    options = parser.parse_args()
    if min(options.max_rows, options.repeats, options.threads) <= 0:
        parser.error("--max-rows, --repeats and --threads must be above 0")
    return options


def main() -> None:
    options = parse_options()
    warnings.filterwarnings("ignore", "(?s).*updater")  # that one was chosen by hand
    project = Path(__file__).resolve().parent.parent / "CMakeLists.txt"
    report: dict[str, Any] = {
        "version": re.findall(r"rowpart VERSION (\S+)", project.read_text("utf-8"))[0],
        "device": device_name(options.device),
        "threads": options.threads,
        "peers": {"xgboost": importlib.import_module("xgboost").__version__},
        "cases": [],
    }
    print(f"{'case':20}{'rowpart ms':>12}{'xgboost ms':>12}{'ratio':>8}  losses")
    for case in (case for case in CASES if case.name in TIMED):
        figures = time_case(case, options)
        ours, theirs = figures["ms"].values()
        losses = " ".join(map(str, figures["loss"].values()))
        print(f"{case.name:20}{ours:12.3f}{theirs:12.3f}{theirs / ours:8.2f}  {losses}", flush=True)
        report["cases"].append(figures)
        if options.json:
            options.json.write_text(json.dumps(report, indent=1) + "\n")


if __name__ == "__main__":
    main()
