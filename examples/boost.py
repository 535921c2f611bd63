"""Gradient boosting with an objective of your own: Poisson regression for counts with exposure.

    python examples/boost.py

For a GPU, make `xp` CuPy. The loop needs no other change.
"""

import sys
from typing import Any

import numpy as np

import rowpart

xp: Any = np
ROWS, FEATURES, ROUNDS = 20_000, 6, 60


def simulate(random: np.random.Generator) -> tuple[Any, Any, Any, Any]:
    """Features, exposures, observed counts, and the true log rates that the model should find."""
    values = random.random((ROWS, FEATURES))
    log_rates = np.sin(6 * values[:, 0]) + 2 * (values[:, 1] > 0.5) * values[:, 2]
    exposures = random.uniform(0.5, 3, ROWS)
    counts = random.poisson(exposures * np.exp(log_rates))
    return xp.asarray(values), xp.asarray(exposures), xp.asarray(counts), xp.asarray(log_rates)


def poisson_pairs(log_rates: Any, exposures: Any, counts: Any) -> Any:
    """The gradient and the hessian of each row's negative log likelihood."""
    expected = exposures * xp.exp(log_rates)
    return xp.stack([expected - counts, expected], axis=1).astype(xp.float32)


def train(values: Any, exposures: Any, counts: Any) -> rowpart.Forest:
    cuts = rowpart.Cuts.find(values, max_bin=32)
    bins = rowpart.Bins(values, cuts)
    grower = rowpart.Grower(
        cuts.layout,
        ROWS,
        like=values,
        rules=rowpart.SplitRules(max_delta_step=0.7),  # Newton's step overshoots an exponential
        max_depth=3,
    )
    log_rates = xp.zeros(ROWS, xp.float32)
    forest = rowpart.Forest(FEATURES, like=values)
    for _ in range(ROUNDS):
        tree = grower.grow(bins, poisson_pairs(log_rates, exposures, counts))
        tree.add_leaf_values(bins, log_rates)
        forest.append(tree, cuts)
    return forest


def main() -> int:
    random = np.random.default_rng(1)
    forest = train(*simulate(random)[:3])

    values, _, _, truth = simulate(random)
    predicted = forest.predict(values)
    explained = 1 - float(((predicted - truth) ** 2).mean() / truth.var())
    print(f"{len(forest)} trees explain {explained:.1%} of the log rate's variance on new rows")
    return 0 if explained > 0.98 else 1


if __name__ == "__main__":
    sys.exit(main())
