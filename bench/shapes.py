#!/usr/bin/env python3
"""Time the Python package's top-k, argsort and kth_value on a GPU, beside PyTorch and one read.

A case is named CALL/SHAPE[/COUNT][/DTYPE][/axis0]. The count is a top-k's k or, for `ranks`, how
many evenly spaced ranks kth_value finds. Each result is checked against PyTorch's stable sort.
"""

import argparse
import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby, product
from pathlib import Path
from statistics import median_high
from typing import Any

CASES = (
    "topk/1x100000000/1024",
    "topk/1000x500000/1024",
    "topk/10000000x8/2",
    "topk/1000000x32/1",
    "topk/1000000x128/8",
    "topk/50000x2000/200",
    "topk/100x1000000/10000",
    "topk/256x151936/50/bfloat16",
    "topk/4096x32768/2048/bfloat16",
    "topk/100000x1000/10/axis0",
    "topk/16x4000000/2/axis0",
    "argsort/10000000x8",
    "argsort/1000000x64",
    "argsort/10000x10000",
    "argsort/1x1000000",
    "argsort/1000000x100/axis0",
    "ranks/28x1000000/9",
    "ranks/28x1000000/255",
)
SMALL_CALL = "topk/32x1000/8"  # timed by the wall clock
HEAD_STARTS = (2, 4, 16)  # flushes of L2 before a call: more, if the device caught up with the host

SWEEP_ROWS = (1, 4, 16, 64, 256, 1024, 8192, 65536, 500_000, 8_000_000)
SWEEP_LENGTHS = (8, 30, 128, 400, 1000, 3000, 10_000, 32_768, 131_072, 10**6, 8 * 10**6, 2**26)
SWEEP_KS = (1, 8, 16, 32, 100, 256, 700, 2048, 10_000)
SWEEP_RANKS = (1, 9, 100)
SWEEP_DTYPES = ("float32", "bfloat16", "float64", "int8")
MOST_SWEPT_ELEMENTS = 2**26

# Each algorithm's name in the results, and its largest k.
FORCED = {
    "warp": ("warp_sort", 256),
    "block": ("block_select", 2048),
    "radix": ("radix_select", 2**63),
}

Work = Callable[[], Any]


@dataclass(frozen=True)
class Case:
    call: str
    rows: int
    length: int
    count: int = 0
    dtype: str = "float32"
    axis: int = 1

    @staticmethod
    def named(name: str) -> "Case":
        match = re.fullmatch(
            r"(\w+)/(\d+)x(\d+)(?:/(\d+))?(?:/(\w*(?:float|int)\d+))?(/axis0)?", name
        )
        if not match:
            raise ValueError(f"{name} is not the name of a case")
        call, first, second, count, dtype, is_axis_0 = match.groups()
        rows, length = map(int, (second, first) if is_axis_0 else (first, second))
        return Case(call, rows, length, int(count or 0), dtype or "float32", int(not is_axis_0))

    @property
    def shape(self) -> tuple[int, int]:
        return (self.rows, self.length) if self.axis else (self.length, self.rows)

    @property
    def element_bytes(self) -> int:
        return int(re.sub(r"\D", "", self.dtype)) // 8

    @property
    def name(self) -> str:
        parts = {
            f"{self.call}/{self.shape[0]}x{self.shape[1]}": True,
            str(self.count): self.count > 0,
            self.dtype: self.dtype != "float32",
            "axis0": self.axis == 0,
        }
        return "/".join(part for part, is_shown in parts.items() if is_shown)


def sweep_cases() -> Iterator[Case]:
    """Float32 along the last axis takes the whole grid. Each other kind takes every other shape."""
    kinds = enumerate(product(SWEEP_DTYPES, (1, 0)))
    grid = product(kinds, enumerate(SWEEP_ROWS), enumerate(SWEEP_LENGTHS))
    for (kind, (dtype, axis)), (i, rows), (j, length) in grid:
        is_skipped = kind > 0 and (i + j + kind // 2) % 2 == 1
        if is_skipped or rows * length > MOST_SWEPT_ELEMENTS or (axis == 0 and rows == 1):
            continue
        for call, counts in (("topk", SWEEP_KS), ("argsort", (0,)), ("ranks", SWEEP_RANKS)):
            yield from (Case(call, rows, length, n, dtype, axis) for n in counts if n <= length)


class Bench:
    def __init__(self, runs: int) -> None:
        import torch

        import rowpart

        self.torch, self.rowpart, self.runs = torch, rowpart, runs
        self.gpu = torch.cuda.get_device_properties(0)
        self._ballast = torch.zeros(5 * self.gpu.L2_cache_size // 4, device="cuda")
        self._events = [torch.cuda.Event(enable_timing=True) for _ in range(2 * runs)]
        torch.manual_seed(0)

    def cold_us(self, work: Work) -> float:
        """The median by device events, without the host's time. The work has run before."""
        spans = list(zip(self._events[::2], self._events[1::2], strict=True))
        for flushes in HEAD_STARTS:
            was_late = False
            for start, stop in spans:
                for _ in range(flushes):
                    self._ballast.sum()  # empties L2, and lets the host run ahead of the device
                start.record()
                work()
                stop.record()
                was_late |= start.query()
            self.torch.cuda.synchronize()
            if not was_late:
                break
        return round(1e3 * float(median_high(start.elapsed_time(stop) for start, stop in spans)), 1)

    def wall_us(self, work: Work, calls: int = 1000) -> float:
        """The median for one of many calls in a row."""
        times = []
        for _ in range(self.runs):
            start = time.perf_counter()
            for _ in range(calls):
                work()
            self.torch.cuda.synchronize()
            times.append(time.perf_counter() - start)
        return round(1e6 * median_high(times) / calls, 1)


class Input:
    """Normal floats or uniform integers, and what the cases that read them share."""

    def __init__(self, bench: Bench, case: Case) -> None:
        torch, dtype = bench.torch, getattr(bench.torch, case.dtype)
        self.bench, self.axis = bench, case.axis
        self.x = torch.empty(case.shape, dtype=dtype, device="cuda")
        if dtype.is_floating_point:
            self.x.normal_()
        else:
            self.x.random_(torch.iinfo(dtype).min, None)
        self._sort = partial(torch.sort, self.x, dim=self.axis, stable=True)

    @cached_property
    def rising(self) -> Any:
        return self._sort().indices

    @cached_property
    def falling(self) -> Any:
        return self._sort(descending=True).indices

    @cached_property
    def sort_us(self) -> float:
        return self.bench.cold_us(self._sort)

    @cached_property
    def read_us(self) -> float:
        read = self.x.view(-1).amax
        read()
        return self.bench.cold_us(read)

    def checked(self, case: Case, algorithm: Any = "auto") -> Work:
        """rowpart's call, once it has given the right answer."""
        rowpart, x, axis = self.bench.rowpart, self.x, self.axis
        work: Work
        if case.call == "topk":
            work = partial(rowpart.topk, x, case.count, axis, algorithm=algorithm)
            expected = self.falling.narrow(axis, 0, case.count)
        elif case.call == "ranks":
            ranks = [(i + 1) * case.length // (case.count + 1) for i in range(case.count)]
            work = partial(rowpart.kth_value, x, ranks, axis)
            expected = self.rising.index_select(axis, self.rising.new_tensor(ranks))
        else:
            work, expected = partial(rowpart.argsort, x, axis), self.rising
        values, indices = (None, work()) if case.call == "argsort" else work()
        if not indices.equal(expected) or not (
            values is None or values.equal(x.gather(axis, expected))
        ):
            raise AssertionError(f"{case.name} is wrong, with the algorithm {algorithm}")
        return work

    def peers_topk(self, case: Case) -> Work:
        work = partial(self.bench.torch.topk, self.x, case.count, self.axis)
        work()
        return work

    def figures(self, case: Case, forces: bool) -> dict[str, Any]:
        cold_us, is_topk = self.bench.cold_us, case.call == "topk"
        figures = {
            "name": case.name,
            "rowpart": cold_us(self.checked(case)),
            "peer": cold_us(self.peers_topk(case)) if is_topk else self.sort_us,
            "read": self.read_us,
        }
        for label, (algorithm, largest_k) in FORCED.items():
            if forces and is_topk and case.count <= largest_k:
                figures[label] = cold_us(self.checked(case, algorithm))
        return figures


def time_cases(bench: Bench, cases: Iterable[Case], forces: bool) -> Iterator[dict[str, Any]]:
    for shape, alike in groupby(cases, lambda case: replace(case, call="", count=0)):
        rows = Input(bench, shape)
        yield from (rows.figures(case, forces) for case in alike)


def time_small_call(bench: Bench) -> dict[str, Any]:
    case = Case.named(SMALL_CALL)
    rows = Input(bench, case)
    ours, theirs = bench.wall_us(rows.checked(case)), bench.wall_us(rows.peers_topk(case))
    return {"name": f"{case.name}/wall", "rowpart": ours, "peer": theirs}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", help="other cases than the usual")
    parser.add_argument(
        "--sweep",
        action="store_true",
        help="a grid of shapes, with each top-k algorithm forced too",
    )
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    arguments = parser.parse_args()

    cases = sweep_cases() if arguments.sweep else map(Case.named, arguments.cases or CASES)
    bench = Bench(runs=3 if arguments.sweep else 11)
    lines = []

    def report(figures: dict[str, Any]) -> None:
        lines.append(json.dumps(figures))
        print(lines[-1], flush=True)

    for figures in time_cases(bench, cases, arguments.sweep):
        report(figures)
    if not arguments.sweep and not arguments.cases:
        report(time_small_call(bench))
    if arguments.json:
        about = {
            "version": bench.rowpart.__version__,
            "device": bench.gpu.name,
            "peers": f"PyTorch {bench.torch.__version__}",
            "unit": "us",
        }
        body = ",\n".join(lines)  # a case to a line
        arguments.json.write_text(f'{json.dumps(about)[:-1]}, "cases": [\n{body}\n]}}\n')


if __name__ == "__main__":
    try:
        main()
    except (AssertionError, ImportError, OSError, ValueError) as error:
        sys.exit(str(error))
