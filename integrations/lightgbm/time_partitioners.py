#!/usr/bin/env python3
"""Times LightGBM's partitioner and rowpart's, in a package built with -DROWPART_BENCHMARK=ON.

The two take turns at training the same trees. A figure is the sum, over every call that resets,
splits or gathers, of that call's best time.
"""

import argparse
import ctypes
import importlib
import json
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from cases import TIMED_CASES, Case, Table

lightgbm = importlib.import_module("lightgbm")

ROUNDS = 5
MOST_CALLS = 1 << 16  # as in benchmark/data_partition.hpp


def prepare(case: Case, rows: int, leaves: int, threads: int) -> Callable[[], Any]:
    parameters = case.all_parameters(leaves, threads) | {"verbosity": -1}
    train = partial(lightgbm.train, parameters, case.dataset(rows, parameters), ROUNDS)
    return partial(train().refit, *case.data(rows, seed=1)) if case.refits else train


def time_calls(run: Callable[[], Any], uses_rowpart: bool) -> tuple[Table, str]:
    """Returns the seconds of each call, and the model."""
    library = lightgbm.libpath._LIB
    ctypes.c_bool.in_dll(library, "benchmark_uses_rowpart").value = uses_rowpart
    calls = ctypes.c_size_t.in_dll(library, "benchmark_calls")
    calls.value = 0
    model = run().model_to_string()
    if calls.value > MOST_CALLS:
        sys.exit(f"{calls.value} calls are more than the {MOST_CALLS} that can be timed")
    return np.array((ctypes.c_double * calls.value).in_dll(library, "benchmark_seconds")), model


def measure(run: Callable[[], Any], repeats: int) -> dict[str, float]:
    """In ms a tree."""
    times: dict[str, list[Table]] = {"stock": [], "rowpart": []}
    models = set()
    for _ in range(repeats):
        for name, runs in times.items():
            seconds, model = time_calls(run, name == "rowpart")
            runs.append(seconds)
            models.add(model)
    if len(models) != 1:
        sys.exit("The models differ")
    best = {name: float(np.min(runs, axis=0).sum()) for name, runs in times.items()}
    return {name: round(1000 * seconds / ROUNDS, 4) for name, seconds in best.items()}


def first_match(pattern: str, path: Path) -> str:
    return str(re.findall(pattern, path.read_text(encoding="utf-8"))[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--leaves", type=int, default=255)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--filter", default="", help="a regular expression for the cases' names")
    parser.add_argument("--json", type=Path, help="where to write the figures")
    options = parser.parse_args()

    cases = []
    for case in (case for case in TIMED_CASES if re.search(options.filter, case.name)):
        run = prepare(case, options.rows, options.leaves, options.threads)
        figures = measure(run, options.repeats)
        cases.append({"name": case.name, **figures})
        ours, stock = figures["rowpart"], figures["stock"]
        print(f"{case.name:16}{ours:8.3f} ms a tree, {ours / stock:.2f} of {stock:.3f}", flush=True)

    if options.json:
        root = Path(__file__).resolve().parents[2]
        report = {
            "version": first_match(r"rowpart VERSION (\S+)", root / "CMakeLists.txt"),
            "lightgbm": lightgbm.__version__,
            "device": first_match(r"model name\s*: (.*)", Path("/proc/cpuinfo")),
            **{name: vars(options)[name] for name in ("threads", "rows", "leaves", "repeats")},
            "cases": cases,
        }
        options.json.write_text(json.dumps(report, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
