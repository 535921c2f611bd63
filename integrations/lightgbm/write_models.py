#!/usr/bin/env python3
"""Trains each case on 1 and 2 threads with the LightGBM on PYTHONPATH, and saves the models.

It fails unless LightGBM's log shows that the named partitioner made every split, and that the case
reached the code that it is meant for.
"""

import argparse
import importlib
import re
import sys
from pathlib import Path
from typing import Any

from cases import CASES, Case

lightgbm = importlib.import_module("lightgbm")

ROWS, LEAVES, ROUNDS = 20_001, 31, 4  # several tiles, and half a byte left over at 4 bits


class Log(list[str]):
    info = warning = list.append


def train(case: Case, threads: int) -> Any:
    parameters = case.all_parameters(LEAVES, threads) | {"verbosity": 2}
    grow = lightgbm.reset_parameter(num_leaves=lambda round_: LEAVES << round_)
    dataset = case.dataset(ROWS, parameters)
    booster = lightgbm.train(parameters, dataset, ROUNDS, callbacks=[grow] * case.grows_leaves)
    return booster.refit(*case.data(ROWS // 2, seed=1)) if case.refits else booster


def check_log(case: Case, log: str, model: str, uses_rowpart: bool) -> None:
    columns = re.findall(r"rowpart split a leaf by a (.+?) column", log)
    splits = sum(int(leaves) - 1 for leaves in re.findall(r"^num_leaves=(\d+)", model, re.M))
    if splits == 0 or len(columns) != (splits if uses_rowpart else 0):
        sys.exit(f"{case.name}: rowpart made {len(columns)} of the {splits} splits")
    starts = [
        "all rows" if start == f"{ROWS} rows" else re.sub(r"\d+ rows", "a subset", start)
        for start in re.findall(r"rowpart started from (.+)", log)
    ]
    reached = {*columns, *starts}
    if uses_rowpart and (missed := {*case.columns, case.start} - reached):
        sys.exit(f"{case.name}: it reached {sorted(reached)}, but not {sorted(missed)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("partitioner", choices=["stock", "rowpart"])
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()

    options.folder.mkdir(parents=True, exist_ok=True)
    for case in CASES:
        for threads in (1, 2):
            log = Log()
            lightgbm.register_logger(log)
            model = train(case, threads).model_to_string()
            check_log(case, "\n".join(log), model, options.partitioner == "rowpart")
            (options.folder / f"{case.name}-{threads}.txt").write_text(model, encoding="utf-8")


if __name__ == "__main__":
    main()
