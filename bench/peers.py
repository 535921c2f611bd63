#!/usr/bin/env python3
"""Time rowpart's top-k, partition and sort beside the libraries that people use for them.

On a GPU those are PyTorch and CuPy; on the CPU, NumPy against one thread of rowpart. The peers are
timed as rowpart-bench times rowpart, on rows of the same shape and distribution.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median_high
from typing import Any, NamedTuple, Protocol

FEWEST_RUNS, MOST_RUNS = 5, 201
UNSORTED_K = 10_000_000  # rowpart-bench leaves the top k unsorted at this k alone

Work = Callable[[], object]


@dataclass(frozen=True)
class Case:
    family: str
    rows: int
    columns: int
    k: int  # of a top-k, or the rank of a partition
    variant: str | None

    @staticmethod
    def named(name: str) -> "Case | None":
        match = re.fullmatch(r"(\w+)/(\d+)x(\d+)(?:/(\d+))?(?:/(.+))?", name)
        if not match:
            return None
        family, rows, columns, k, variant = match.groups()
        return Case(family, int(rows), int(columns), int(k) if k else int(columns) // 10, variant)


class Call(NamedTuple):
    name: str
    work: Work
    stable_work: Work | None = None  # where the peer has a stable way beside its usual one


class Peers(Protocol):
    versions: str
    bench_flags: Sequence[str]
    seconds_per_case: float

    def call_for(self, case: Case) -> Call | None:
        """None if the case has no peer."""

    def time_once_us(self, work: Work) -> float: ...


class CpuPeers:
    bench_flags: Sequence[str] = (
        "--threads=1",
        "--filter=/1x1048576,/262144x16,/65536x64,/16384x256",
    )
    seconds_per_case = 0.1

    def __init__(self) -> None:
        import numpy

        self.numpy = numpy
        self.versions = f"NumPy {numpy.__version__}"

    def call_for(self, case: Case) -> Call | None:
        numpy = self.numpy
        if case.variant not in (None, "ascending", "values"):
            return None
        shape = case.rows, case.columns
        rows = numpy.random.default_rng(0).standard_normal(shape, dtype=numpy.float32)
        if case.variant == "ascending":
            rows[:] = numpy.arange(case.columns)

        def sorting(function: Callable[..., object]) -> Call:
            return Call("numpy", lambda: function(rows), lambda: function(rows, kind="stable"))

        return {
            "topk": Call("numpy", lambda: numpy.argpartition(rows, -case.k)[:, -case.k :]),
            "partition": Call("numpy", lambda: numpy.partition(rows, case.k)),
            "argpartition": Call("numpy", lambda: numpy.argpartition(rows, case.k)),
            "sort": sorting(numpy.sort) if case.variant == "values" else None,
            "argsort": sorting(numpy.argsort),
        }.get(case.family)

    def time_once_us(self, work: Work) -> float:
        start = time.perf_counter()
        work()
        return 1e6 * (time.perf_counter() - start)


class GpuPeers:
    """Both libraries queue on the default stream, so PyTorch's events time CuPy too."""

    bench_flags: Sequence[str] = ("--no-variants", "--filter=topk/,partition/,sort/")
    seconds_per_case = 0.015

    def __init__(self) -> None:
        import cupy
        import torch

        self.cupy, self.torch = cupy, torch
        self.versions = f"PyTorch {torch.__version__}, CuPy {cupy.__version__}"
        l2_bytes = cupy.cuda.Device().attributes["L2CacheSize"]
        self.l2_flush = torch.zeros(5 * l2_bytes // 4, dtype=torch.float32, device="cuda")
        self.start, self.stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.manual_seed(0)

    def call_for(self, case: Case) -> Call | None:
        cupy, torch = self.cupy, self.torch
        if case.variant:
            return None
        rows = torch.randn(case.rows, case.columns, dtype=torch.float32, device="cuda").squeeze(0)
        same_rows = cupy.asarray(rows)
        return {
            "topk": Call(
                "torch.topk", lambda: torch.topk(rows, case.k, sorted=case.k != UNSORTED_K)
            ),
            "partition": Call("cupy.partition", lambda: cupy.partition(same_rows, case.k)),
            "sort": Call("torch.sort, stable", lambda: torch.sort(rows, dim=-1, stable=True)),
        }.get(case.family)

    def time_once_us(self, work: Work) -> float:
        self.l2_flush.sum()  # empties L2, and lets the host run ahead of the device
        self.start.record()
        work()
        self.stop.record()
        self.stop.synchronize()
        return 1e3 * float(self.start.elapsed_time(self.stop))


def median_us(peers: Peers, work: Work) -> float:
    peers.time_once_us(work)
    times: list[float] = []
    stop = time.perf_counter() + peers.seconds_per_case
    while len(times) < FEWEST_RUNS or (len(times) < MOST_RUNS and time.perf_counter() < stop):
        times.append(peers.time_once_us(work))
    return median_high(times)


def run_bench(program: Path, flags: Sequence[str]) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        command = [str(program.resolve()), *flags, "--no-baselines", f"--json={report}"]
        status = subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode
        if status:
            sys.exit(f"{program} failed with status {status}")
        return json.loads(report.read_text())


def compare(peers: Peers, report: Any) -> None:
    """Leaves in the report only the cases that have a peer, each with the peer's time."""
    print(f"rowpart {report['version']} on {report['device']}, beside {peers.versions}.\n")
    print("| Case | rowpart, µs | Peer | Peer, µs | Peer / rowpart |")
    print("|---|--:|---|--:|--:|")
    for timed in report["cases"]:
        case = Case.named(timed["name"])
        call = peers.call_for(case) if case else None
        if call:
            ours, theirs = timed["rowpart"], median_us(peers, call.work)
            timed |= {"peer_name": call.name, "peer": round(theirs, 1)}
            if call.stable_work:
                timed["stable_peer"] = round(median_us(peers, call.stable_work), 1)
            figures = f"{ours:,.1f} | {call.name} | {theirs:,.1f} | {theirs / ours:.2f}"
            print(f"| `{timed['name']}` | {figures} |", flush=True)
    report["cases"] = [timed for timed in report["cases"] if "peer" in timed]
    report["peers"] = peers.versions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the rowpart-bench program")
    parser.add_argument("--device", choices=("cpu", "cuda"), required=True)
    parser.add_argument("--filter", help="other cases than the usual, as for rowpart-bench")
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    arguments = parser.parse_args()

    peers: Peers = GpuPeers() if arguments.device == "cuda" else CpuPeers()
    flags = [f"--device={arguments.device}", *peers.bench_flags]
    if arguments.filter:
        flags.append(f"--filter={arguments.filter}")
    report = run_bench(arguments.bench, flags)
    compare(peers, report)
    if arguments.json:
        arguments.json.write_text(json.dumps(report, indent=1) + "\n")


if __name__ == "__main__":
    try:
        main()
    except (ImportError, OSError) as error:
        sys.exit(str(error))
