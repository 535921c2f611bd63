"""Trains one case with rowpart-gbdt or with a peer, and times its rounds.

Each timer gives its figures by the name of the trainer. A run that gave no figures has instead
"refused", with the trainer's message, or "failed", with what happened.
"""

import faulthandler
import importlib
import multiprocessing
import os
import re
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from train_cases import LOGISTIC, SOFTMAX, SQUARED_ERROR, Case, read

FALCATA_MODES = ("fixedpoint", "stochastic")
MOST_LEAVES = 32_768  # LightGBM and Falcata reserve a histogram for each leaf that they may grow

Figures = dict[str, Any]
Results = dict[str, Figures]


@dataclass(frozen=True)
class Run:
    case: Case
    path: Path
    device: str
    threads: int
    timeout_seconds: float

    @property
    def on_gpu(self) -> bool:
        return self.device == "cuda"

    @property
    def categorical_features(self) -> list[int]:
        return list(range(len(self.case.data.category_counts)))


def rowpart_command(program: str, run: Run) -> list[str]:
    flags = run.case.parameters
    flags |= {"rounds": run.case.rounds, "device": run.device, "threads": run.threads}
    if run.categorical_features:  # column 0 is the label
        flags["categorical"] = ",".join(str(1 + feature) for feature in run.categorical_features)
    command = [program, "train", str(run.path)]
    for name, value in flags.items():
        command += ["--" + name.replace("_", "-"), str(value)]
    return command


def time_rowpart(program: str, run: Run) -> Results:
    # Kernels are loaded up front, so that the times are those of a warm process.
    environment = {"CUDA_MODULE_LOADING": "EAGER", **os.environ}
    command = rowpart_command(program, run)
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    if done.returncode < 0:
        return {"rowpart": {"failed": f"it was ended by signal {-done.returncode}"}}
    if done.returncode:
        message = done.stderr.splitlines()[-1].replace(str(run.path), run.path.name)
        return {"rowpart": {"refused": message}}

    def last(pattern: str) -> float:
        return float(re.findall(pattern, done.stderr)[-1])

    figures = {
        "round_ms": round(1000 * last(r"boosting ([\d.]+) s") / run.case.rounds, 4),
        "loss": last(r"round \d+: \w+ ([\d.e+-]+)"),
        "binning_seconds": last(r"binning ([\d.]+) s"),
    }
    if run.on_gpu:
        figures["peak_mb"] = last(r"(\d+) MB once binned")
    return {"rowpart": figures}


def round_ms(run: Run, add_round: Callable[[int], object]) -> float:
    """Leaves out the first round, in which a peer loads its kernels and lays out its data."""

    def seconds_when_idle() -> float:
        if run.on_gpu:
            importlib.import_module("cupy").cuda.Device().synchronize()
        return time.perf_counter()

    add_round(0)
    start = seconds_when_idle()
    for index in range(1, run.case.rounds):
        add_round(index)
    return round(1000 * (seconds_when_idle() - start) / (run.case.rounds - 1), 4)


def refusal(error: Exception) -> Figures:
    return {"refused": str(error).splitlines()[0]}


def time_xgboost(run: Run) -> Results:
    xgboost = importlib.import_module("xgboost")
    data = run.case.data
    # 3.5 would otherwise split every categorical feature one-hot.
    parameters = run.case.parameters | {"max_cat_to_onehot": 4, "num_class": data.classes}
    parameters |= {"device": run.device, "nthread": run.threads}
    types = ["c" if at in run.categorical_features else "q" for at in range(data.features)]
    try:
        matrix = xgboost.QuantileDMatrix(
            *read(run.path, run.on_gpu),
            max_bin=run.case.max_bin,
            nthread=run.threads,
            feature_types=types,
            enable_categorical=True,
        )
        model = xgboost.Booster(parameters, [matrix])
        ms = round_ms(run, lambda index: model.update(matrix, index))
    except xgboost.core.XGBoostError as error:
        return {"xgboost": refusal(error)}
    if run.on_gpu and '"device":"cuda' not in model.save_config():
        return {"xgboost": {"failed": "it fell back to the CPU"}}
    loss = float(model.eval(matrix).rpartition(":")[2])
    return {"xgboost": {"round_ms": ms, "loss": round(loss, 6)}}


def lightgbm_parameters(run: Run) -> dict[str, Any]:
    case = run.case
    objective, metric = {
        LOGISTIC: ("binary", "binary_logloss"),
        SQUARED_ERROR: ("regression", "rmse"),
        SOFTMAX: ("multiclass", "multi_logloss"),
    }[case.data.objective]
    return {
        "objective": objective,
        "metric": metric,
        "num_class": case.data.classes or 1,
        "learning_rate": case.parameters["eta"],
        "max_bin": case.max_bin - 1,
        "max_depth": case.max_depth or -1,
        "num_leaves": case.max_leaves or min(2**case.max_depth, MOST_LEAVES),
        "feature_fraction": case.colsample_bytree,
        "device_type": run.device,
        "num_threads": run.threads,
        "verbose": -1,
        # These three bring the regularisation to XGBoost's defaults.
        "lambda_l2": 1,
        "min_sum_hessian_in_leaf": 1,
        "min_data_in_leaf": 1,
    }


def time_like_lightgbm(package: str, run: Run, variants: dict[str, dict[str, str]]) -> Results:
    """Each variant names a trainer and its extra parameters. They share one binned data set."""
    if run.case.multi_strategy == "multi_output_tree":
        return {name: {"refused": "it has no vector leaves"} for name in variants}
    library = importlib.import_module(package)
    parameters = lightgbm_parameters(run)
    dataset = library.Dataset(
        *read(run.path, run.on_gpu), params=parameters, categorical_feature=run.categorical_features
    )

    def time_variant(extra: dict[str, str]) -> Figures:
        try:
            model = library.Booster(parameters | extra, dataset)
            ms = round_ms(run, lambda _: model.update())
        except library.basic.LightGBMError as error:
            return refusal(error)
        if model.current_iteration() < run.case.rounds:
            return {"failed": f"it stopped growing trees after round {model.current_iteration()}"}
        return {"round_ms": ms, "loss": round(float(model.eval_train()[0][2]), 6)}

    return {name: time_variant(extra) for name, extra in variants.items()}


def time_lightgbm(run: Run) -> Results:
    return time_like_lightgbm("lightgbm", run, {"lightgbm": {}})


def time_falcata(run: Run) -> Results:
    modes = {
        f"falcata/{mode}": {"quant_mode": mode, "cuda_precision": "fp32"} for mode in FALCATA_MODES
    }
    return time_like_lightgbm("falcata", run, modes)


PEER_TIMERS = {"xgboost": time_xgboost, "lightgbm": time_lightgbm, "falcata": time_falcata}


def time_or_exit(peer: str, run: Run) -> Results:
    faulthandler.dump_traceback_later(run.timeout_seconds, exit=True)
    return PEER_TIMERS[peer](run)


def time_peer(peer: str, run: Run) -> Results:
    """In a process of its own, so that a peer that crashes or hangs costs only its own figure."""
    start = time.perf_counter()
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
        try:
            return process.submit(time_or_exit, peer, run).result()
        except BrokenProcessPool:
            timed_out = time.perf_counter() - start >= run.timeout_seconds
    reason = f"it did not finish in {run.timeout_seconds:g} s" if timed_out else "it crashed"
    return {peer: {"failed": reason}}
