#!/usr/bin/env python3
"""Time rowpart's cuts and bins beside XGBoost's QuantileDMatrix.

    bench/binning.py --device cuda --json bench/results/h100_binning.json
    bench/binning.py --device cpu --max-rows 100000 --filter wide

The floats are float32 rows that are already on the device. A time is wall time until the device is
idle, allocation included. rowpart finds exact cuts and writes the bins by row and by column;
XGBoost sketches its cuts and writes one layout. It needs the package rowpart, and CuPy on a GPU.
XGBoost is left out if it is not installed.
"""

import argparse
import importlib
import importlib.util
import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from train import device_name, pattern
from train_cases import SEED, normal

import rowpart

MAX_BIN = 256

Result = TypeVar("Result")
Times = dict[str, float]


@dataclass(frozen=True)
class Case:
    name: str
    rows: int
    features: int
    is_weighted: bool = False


# These have the features of train.py's train/10m and train/wide.
CASES = [
    Case("bin/10m", 10_000_000, 28),
    Case("bin/10m-weighted", 10_000_000, 28, is_weighted=True),
    Case("bin/wide", 400_000, 500),
]


@dataclass(frozen=True)
class Run:
    values: Any
    weights: Any
    threads: int

    def timed(self, work: Callable[[], Result]) -> tuple[Result, float]:
        """The result is returned so that freeing it is not timed."""
        start = self._seconds_when_idle()
        result = work()
        return result, 1000 * (self._seconds_when_idle() - start)

    def _seconds_when_idle(self) -> float:
        if not isinstance(self.values, np.ndarray):
            self.values.device.synchronize()
        return time.perf_counter()


def time_rowpart(run: Run) -> Times:
    cuts, cuts_ms = run.timed(partial(rowpart.Cuts.find, run.values, MAX_BIN, weights=run.weights))
    _, bins_ms = run.timed(partial(rowpart.Bins, run.values, cuts))
    return {"ms": cuts_ms + bins_ms, "cuts_ms": cuts_ms, "bins_ms": bins_ms}


def time_xgboost(run: Run) -> Times:
    make = importlib.import_module("xgboost").QuantileDMatrix  # on the device of its input
    options = {"weight": run.weights, "max_bin": MAX_BIN, "nthread": run.threads}
    return {"ms": run.timed(partial(make, run.values, **options))[1]}


TIMERS = {"rowpart": time_rowpart, "xgboost": time_xgboost}


def time_case(case: Case, binners: list[str], options: argparse.Namespace) -> dict[str, Any]:
    xp = importlib.import_module("cupy" if options.device == "cuda" else "numpy")
    random, rows = np.random.default_rng(SEED), min(case.rows, options.max_rows)
    values = xp.asarray(normal(random, rows, case.features))
    weights = xp.asarray(random.standard_exponential(rows, np.float32))
    run = Run(values, weights if case.is_weighted else None, options.threads)

    # The binners take turns, so that a busy spell of the machine slows all of them. The first turn
    # loads their kernels, and is left out.
    turns = [{name: TIMERS[name](run) for name in binners} for _ in range(1 + options.repeats)][1:]
    best = {}
    for name in binners:
        times = min((turn[name] for turn in turns), key=lambda each: each["ms"])
        best[name] = {part: round(ms, 3) for part, ms in times.items()}
        columns = "".join(f"{ms:10.2f}" for ms in times.values())
        print(f"{case.name:20}{name:10}{columns}", flush=True)
    description = f"{rows:,} x {case.features:,}" + ", weighted" * case.is_weighted
    return {"name": case.name, "data": description, "max_bin": MAX_BIN, "binners": best}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--device", choices=["cuda", "cpu"], default="cuda")
    add("--filter", type=pattern, default="", help="a regular expression; default: all")
    add("--max-rows", type=int, default=sys.maxsize, help="shrink the cases that have more")
    add("--repeats", type=int, default=5, help="keep the fastest of this many runs")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--json", type=Path, help="also write the figures to this file, after each case")
    options = parser.parse_args()
    if min(options.max_rows, options.repeats, options.threads) <= 0:
        parser.error("--max-rows, --repeats and --threads must be above 0")
    options.cases = [case for case in CASES if options.filter.search(case.name)]
    if not options.cases:
        parser.error(f"no case matches; they are {', '.join(case.name for case in CASES)}")
    if options.device == "cuda" and not importlib.util.find_spec("cupy"):
        parser.error("--device cuda needs CuPy")
    return options


def main() -> None:
    options = parse_options()
    rowpart.set_num_threads(options.threads)
    peers = ["xgboost"] if importlib.util.find_spec("xgboost") else []
    report: dict[str, Any] = {
        "version": rowpart.__version__,
        "device": device_name(options.device),
        "threads": options.threads,
        "repeats": options.repeats,
        "peers": {peer: importlib.import_module(peer).__version__ for peer in peers},
        "cases": [],
    }
    print(f"{'case':20}{'binner':10}{'ms':>10}{'cuts':>10}{'bins':>10}", flush=True)
    for case in options.cases:
        report["cases"].append(time_case(case, ["rowpart", *peers], options))
        if options.json:
            options.json.write_text(json.dumps(report, indent=1) + "\n")


if __name__ == "__main__":
    main()
