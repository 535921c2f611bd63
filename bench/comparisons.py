"""Reads the JSON files of bench/results as comparisons: rowpart's time beside each peer's."""

import json
import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

APART = "†"  # marks what was measured apart, not by this project's scripts
PARTITIONER_PEERS = {"cub": "CUB", "thrust": "Thrust", "std": "`std::stable_partition`"}
TRAINERS = {
    "sklearn": "scikit-learn",
    "xgboost": "XGBoost",
    "falcata": "Falcata",
    "lightgbm": "LightGBM",
}
NO_FIGURE = {"refused": "refuses", "failed": "fails"}
LOSS_TOLERANCE = 0.005  # smaller differences between two losses count as a tie

Value = float | str  # a figure, or the word that stands in its place


@dataclass(frozen=True)
class Row:
    case: str
    ours: Value
    peers: dict[str, Value]
    before: dict[str, Value] = field(default_factory=dict)  # columns that describe the case
    after: dict[str, Value] = field(default_factory=dict)  # figures that are no peer's
    tolerance: float = 0  # a peer wins only by more than this share of rowpart's figure

    @property
    def peers_by_rank(self) -> list[tuple[str, float]]:
        """The peers that have a figure, the best first."""
        figures = [(peer, its) for peer, its in self.peers.items() if not isinstance(its, str)]
        return sorted(figures, key=lambda pair: pair[1])

    @property
    def winners(self) -> list[str]:
        """The peers that beat rowpart, the best first."""
        limit = math.inf if isinstance(self.ours, str) else self.ours * (1 - self.tolerance)
        return [peer for peer, figure in self.peers_by_rank if figure < limit]


@dataclass(frozen=True)
class Comparison:
    title: str
    unit: str
    source: str  # the versions and the device
    rows: list[Row]
    is_time: bool = True


def source_of(report: Any, *peer_versions: str) -> str:
    threads = report.get("threads")
    on_cpu = threads and not report["device"].startswith("NVIDIA")
    where = report["device"] + (f", {threads} thread{'s' * (threads > 1)}" if on_cpu else "")
    return ", ".join([f"rowpart {report['version']}", *peer_versions]) + f"; {where}"


def measured_apart(peer: Any, case: str) -> dict[str, Value]:
    has_figure = peer and case in peer["cases"]
    return {f"{peer['peer']} {APART}": peer["cases"][case]} if has_figure else {}


def labelled(figures: Any, labels: dict[str, str]) -> dict[str, Value]:
    return {label: figures[key] for key, label in labels.items() if key in figures}


def partitioner(title: str, report: Any, apart: Any = None) -> Comparison:
    """CASE/positions has the default options, so that is the time that the peers are held to."""
    cases = {case["name"]: case for case in report["cases"]}
    rows = [
        Row(
            name,
            cases[f"{name}/positions"]["rowpart"],
            measured_apart(apart, name) | labelled(case, PARTITIONER_PEERS),
            after=labelled(case, {"rowpart": "without positions", "copy": "a copy a level"}),
        )
        for name, case in cases.items()
        if not name.endswith("/positions")
    ]
    return Comparison(title, "ms", source_of(report), rows)


def selection(title: str, pattern: str, report: Any, peers: Any, apart: Any = None) -> Comparison:
    """The cases that match the pattern. Those of other than normal rows become one column."""
    peer_of = {}
    for case in peers["cases"]:
        peer = re.sub(r"^[\w.]+", r"`\g<0>`", case["peer_name"])
        peer_of[case["name"]] = labelled(case, {"peer": peer, "stable_peer": f"{peer}, stable"})
    cases = [case for case in report["cases"] if re.match(pattern, case["name"])]
    variants = [case for case in cases if "ratio" in case and case["name"] not in peer_of]
    rows = []
    for case in (case for case in cases if case not in variants):
        name = case["name"]
        after = labelled(case, {"read": "one read", "copy": "one copy"})
        if ratios := [each["ratio"] for each in variants if each["name"].startswith(f"{name}/")]:
            after["worst rows"] = f"{max(ratios):.2f}"
        others = measured_apart(apart, name) | peer_of.get(name, {})
        rows.append(Row(name, case["rowpart"], others, after=after))
    return Comparison(title, "µs", source_of(report, peers["peers"]), rows)


def through_python(title: str, report: Any) -> Comparison:
    rows = [
        Row(
            case["name"],
            case["rowpart"],
            {"PyTorch": case["peer"]},
            after=labelled(case, {"read": "one read"}),
        )
        for case in report["cases"]
    ]
    return Comparison(title, "µs", source_of(report, report["peers"]), rows)


def fastest_run(case: Any, trainer: str) -> Any:
    """A trainer that was run in several modes is given its fastest."""
    runs = [run for name, run in case["trainers"].items() if name.split("/")[0] == trainer]
    return min(runs, key=lambda run: run.get("round_ms", math.inf))


def figure_of(case: Any, trainer: str, key: str) -> Value:
    run = fastest_run(case, trainer)
    return float(run[key]) if key in run else NO_FIGURE[next(iter(run))]


def versioned(report: Any, figures: Any) -> dict[str, Value]:
    """The peers' figures, under their names and versions."""
    labels = {peer: f"{TRAINERS[peer]} {version}" for peer, version in report["peers"].items()}
    return labelled(figures, labels)


def peer_figures(report: Any, case: Any, key: str) -> dict[str, Value]:
    return versioned(report, {peer: figure_of(case, peer, key) for peer in report["peers"]})


def describe_trees(parameters: Any) -> str:
    facts = {
        f"depth {parameters['max_depth']}": parameters["max_depth"],
        f"{parameters['max_leaves']} leaves": parameters["max_leaves"],
        f"{parameters['max_bin']:,} bins": parameters["max_bin"] != 256,
        f"{parameters['colsample_bytree']:.0%} of the features": parameters["colsample_bytree"] < 1,
        "vector leaves": parameters.get("multi_strategy") == "multi_output_tree",
    }
    return ", ".join(text for text, applies in facts.items() if applies)


def training(title: str, report: Any) -> Comparison:
    rows = [
        Row(
            case["name"],
            figure_of(case, "rowpart", "round_ms"),
            peer_figures(report, case, "round_ms"),
            before={"Rows x features": case["data"], "Trees": describe_trees(case["parameters"])},
        )
        for case in report["cases"]
    ]
    return Comparison(title, "ms a round", source_of(report), rows)


def losses(title: str, report: Any) -> Comparison:
    """The cases that rowpart trained, with its binning time and memory."""
    rows = []
    for case in report["cases"]:
        ours, parameters = case["trainers"]["rowpart"], case["parameters"]
        if "loss" not in ours:
            continue
        # Each trainer has its own softmax hessian, and draws its own sample of the features.
        compares = (
            parameters["objective"] != "multi:softprob" and parameters["colsample_bytree"] == 1
        )
        after = {"binning, s": f"{ours['binning_seconds']:.3f}", "MB": f"{ours['peak_mb']:,.0f}"}
        rows.append(
            Row(
                case["name"],
                ours["loss"],
                peer_figures(report, case, "loss"),
                before={"Rounds": str(case["rounds"])},
                after=dict(after),
                tolerance=LOSS_TOLERANCE if compares else math.inf,
            )
        )
    return Comparison(title, "loss", source_of(report), rows, is_time=False)


def binning(title: str, report: Any) -> Comparison:
    rows = []
    for case in report["cases"]:
        ours = case["binners"]["rowpart"]
        times = {binner: figures["ms"] for binner, figures in case["binners"].items()}
        parts = labelled(ours, {"cuts_ms": "rowpart's cuts", "bins_ms": "rowpart's bins"})
        shape: dict[str, Value] = {"Rows x features": case["data"]}
        rows.append(Row(case["name"], ours["ms"], versioned(report, times), shape, parts))
    return Comparison(title, "ms", source_of(report), rows)


def prediction(title: str, report: Any) -> Comparison:
    rows = [
        Row(
            case["name"],
            case["ms"]["rowpart"],
            versioned(report, case["ms"]),
            before={"Rows x features": case["data"], "Trees": f"{case['trees']:,}"},
        )
        for case in report["cases"]
    ]
    return Comparison(title, "ms", source_of(report), rows)


def forests(title: str, report: Any) -> Comparison:
    rows = [
        Row(
            case["name"],
            case["ms"]["rowpart"],
            versioned(report, case["ms"]),
            after={"Accuracy of each": ", ".join(f"{x:.3f}" for x in case["accuracy"].values())},
        )
        for case in report["cases"]
    ]
    return Comparison(title, "ms a tree", source_of(report), rows)


def inside_xgboost(title: str, report: Any) -> Comparison:
    rows = [
        Row(
            case["name"],
            case["ms"]["rowpart"],
            versioned(report, case["ms"]),
            after={"Loss of each": ", ".join(f"{x:.5f}" for x in case["loss"].values())},
        )
        for case in report["cases"]
    ]
    return Comparison(title, "ms a round", source_of(report), rows)


def inside_lightgbm(title: str, report: Any) -> Comparison:
    rows = [
        Row(
            case["name"],
            case["rowpart"],
            {f"LightGBM {report['lightgbm']}": case["stock"]},
            after={"rowpart / LightGBM": f"{case['rowpart'] / case['stock']:.2f}"},
        )
        for case in report["cases"]
    ]
    return Comparison(title, "ms a tree", source_of(report), rows)


def read_comparisons(folder: Path) -> dict[str, Comparison]:
    """By the names that mark their tables in the page."""

    def read(name: str) -> Any:
        return json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))

    apart, train = read("measured_apart"), read("h100_train")
    select, peers, cpu_peers = read("h100_select"), read("h100_peers"), read("cpu_peers")
    return {
        "partitioner": partitioner("Partitioner", read("h100_partitioner"), apart["partitioner"]),
        "training": training("Training", train),
        "losses": losses("Training", train),
        "forest": forests("Random forest", read("h100_forest")),
        "inside xgboost": inside_xgboost("Inside XGBoost", read("h100_xgboost")),
        "binning": binning("Binning", read("h100_binning")),
        "prediction": prediction("Prediction", read("h100_predict")),
        "topk": selection("Top-k", "topk/", select, peers, apart["topk"]),
        "sort": selection("Partition and sort", "(?!topk/)", select, peers),
        "python": through_python("Through Python", read("h100_shapes")),
        "sweep": through_python("Sweep", read("h100_sweep")),
        "cpu training": training("CPU training", read("cpu_train")),
        "cpu forest": forests("CPU random forest", read("cpu_forest")),
        "cpu prediction": prediction("CPU prediction", read("cpu_predict")),
        "cpu partitioner": partitioner("CPU partitioner", read("cpu_partitioner")),
        "cpu selection": selection("CPU selection", "", cpu_peers, cpu_peers),
        "inside lightgbm": inside_lightgbm("Inside LightGBM", read("cpu_lightgbm")),
    }
