#!/usr/bin/env python3
"""Time rowpart-gbdt beside XGBoost and Falcata on a GPU, or XGBoost and LightGBM on the CPU.

    bench/train.py build/default/rowpart-gbdt --device cuda --json bench/results/h100_train.json
    bench/train.py build/default/rowpart-gbdt --device cuda --filter 'train/(100k|1m)$'
    bench/train.py build/default/rowpart-gbdt --device cpu --max-rows 100000 --repeats 3

The time of a round leaves out reading and binning. A peer that is not installed is left out, and a
trainer that refuses a case does not stop the run. It needs NumPy; the peers need CuPy on a GPU, and
train/words needs scikit-learn. All the cases' files take 14 GB, and are kept in --data for the next
run. They can also be given to a profiler: --show prints each command.
"""

import argparse
import importlib.metadata
import importlib.util
import json
import math
import multiprocessing
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from train_cases import CASES, Case, path_of, write
from train_timers import Figures, Results, Run, rowpart_command, time_peer, time_rowpart

PEERS = {"cuda": ("xgboost", "falcata"), "cpu": ("xgboost", "lightgbm")}
DEFAULT_FILTER = {"cuda": "", "cpu": "/(1m|1m-leafwise|year|covtype|deep12|deep20|sampled)$"}


def device_name(device: str) -> str:
    if device == "cuda":
        command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        return subprocess.check_output(command, text=True).splitlines()[0]
    description = subprocess.check_output(["lscpu"], text=True, env=os.environ | {"LC_ALL": "C"})
    return str(re.findall(r"Model name: *(.+)", description)[0])


def chosen_cases(options: argparse.Namespace) -> list[Case]:
    wanted = DEFAULT_FILTER[options.device] if options.filter is None else options.filter
    return [
        replace(
            case,
            data=replace(case.data, rows=min(case.data.rows, options.max_rows)),
            rounds=min(case.rounds, options.max_rounds),
        )
        for case in CASES
        if re.search(wanted, case.name)
    ]


def write_data(cases: list[Case], folder: Path, processes: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(partial(write, folder=folder), {case.data for case in cases}))


def describe(figures: Figures) -> str:
    if "round_ms" in figures:
        return f"{figures['round_ms']:11.3f}{figures['loss']:10.5f}"
    return "".join(f" {outcome}: {reason}" for outcome, reason in figures.items())


def time_case(case: Case, peers: list[str], options: argparse.Namespace) -> dict[str, Any]:
    run = Run(
        case, path_of(case.data, options.data), options.device, options.threads, options.timeout
    )
    if options.show:
        print(shlex.join(rowpart_command(options.program, run)))
    timers = [partial(time_rowpart, options.program), *(partial(time_peer, peer) for peer in peers)]

    best: Results = {}
    # The trainers take turns, so that a busy spell of the machine slows all of them.
    for timer in timers * options.repeats:
        for trainer, figures in timer(run).items():
            print(f"{case.name:20}{trainer:19}{describe(figures)}", flush=True)
            runs = best.get(trainer, figures), figures
            best[trainer] = min(runs, key=lambda each: each.get("round_ms", math.inf))
    return {
        "name": case.name,
        "data": case.data.description,
        "rounds": case.rounds,
        "parameters": case.parameters,
        "trainers": best,
    }


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"not a regular expression: {error}") from error


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("program", help="the path of rowpart-gbdt")
    add("--device", choices=list(PEERS), default="cuda")
    add("--filter", type=pattern, help="a regular expression; default: all, or eight on the CPU")
    add("--max-rows", type=int, default=sys.maxsize, help="shrink the cases that have more")
    add("--max-rounds", type=int, default=sys.maxsize, help="shorten the cases that have more")
    add("--repeats", type=int, default=1, help="keep the fastest of this many runs")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--timeout", type=float, default=300, help="seconds for a peer's run, binning included")
    add("--data", type=Path, default=Path(tempfile.gettempdir(), "rowpart-train"))
    add("--json", type=Path, help="also write the figures to this file, after each case")
    add("--show", action="store_true", help="print rowpart-gbdt's command lines")
    options = parser.parse_args()
    if options.max_rounds < 2:
        parser.error("--max-rounds must be at least 2, as a peer's first round is not timed")
    if min(options.max_rows, options.repeats, options.threads, options.timeout) <= 0:
        parser.error("--max-rows, --repeats, --threads and --timeout must be above 0")
    if not chosen_cases(options):
        parser.error(f"no case matches; they are {', '.join(case.name for case in CASES)}")
    return options


def main() -> None:
    options = parse_options()
    peers = [peer for peer in PEERS[options.device] if importlib.util.find_spec(peer)]
    # Each peer's process is forked from one that has made these slow imports.
    multiprocessing.set_forkserver_preload([*peers, "cupy"] if options.device == "cuda" else peers)
    report: dict[str, Any] = {
        "version": subprocess.check_output([options.program, "--version"], text=True).split()[-1],
        "device": device_name(options.device),
        "threads": options.threads,
        "repeats": options.repeats,
        "peers": {peer: importlib.metadata.version(peer) for peer in peers},
        "cases": [],
    }
    cases = chosen_cases(options)
    write_data(cases, options.data, options.threads)

    print(f"{'case':20}{'trainer':19}{'ms a round':>11}{'loss':>10}", flush=True)
    for case in cases:
        report["cases"].append(time_case(case, peers, options))
        if options.json:
            options.json.write_text(json.dumps(report, indent=1) + "\n")
    if not any("round_ms" in case["trainers"]["rowpart"] for case in report["cases"]):
        sys.exit("rowpart-gbdt trained none of the cases")


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
