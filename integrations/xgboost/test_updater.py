"""grow_rowpart against `hist`, in an XGBoost that ./build has installed.

With ROWPART_REQUIRE_GPU=1 both run on the GPU, which needs a build for CUDA.
"""

import json
import os
import pickle

import numpy as np
import pytest
import xgboost as xgb
from scipy import sparse
from sklearn import datasets

pytestmark = pytest.mark.filterwarnings("ignore:.*updater")

ROWPART = {"updater": "grow_rowpart"}
DEVICE = "cuda" if os.environ.get("ROWPART_REQUIRE_GPU") == "1" else "cpu"
# In a smaller leaf several features often make the same split, and rounding picks one of them.
DEFAULTS = {"max_depth": 4, "min_child_weight": 5, "device": DEVICE}


def random_data(rows=3000, columns=10, missing=0.0, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, columns), dtype=np.float32)
    y = x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + x[:, 3] + rng.standard_normal(rows)
    x[rng.random(x.shape) < missing] = np.nan
    return x, y


def fit(parameters, data, rounds=8, **more):
    return xgb.train(DEFAULTS | parameters, data, rounds, **more)


def expect_same(parameters, data, *others):
    """Also holds the cached predictions of the training data to fresh ones."""
    ours, theirs = fit(parameters | ROWPART, data), fit(parameters, data)
    assert "grow_rowpart" in ours.save_config()
    assert f'"device":"{DEVICE}' in ours.save_config()
    assert sum(tree.count("leaf") for tree in ours.get_dump()) > 16
    for rows in (data, *others):
        np.testing.assert_allclose(ours.predict(rows), theirs.predict(rows), rtol=1e-4, atol=1e-4)
    return ours, theirs


def labels_for(objective, y):
    if objective.startswith("binary"):
        return y > 0
    if objective.startswith(("multi", "rank")):
        return np.digitize(y, [-1, 0, 1])
    return np.exp(y / 3) if objective in ("count:poisson", "reg:gamma", "survival:cox") else y


@pytest.mark.parametrize(
    "parameters",
    [
        {"objective": "reg:squarederror"},
        {"objective": "reg:pseudohubererror"},
        {"objective": "reg:absoluteerror"},
        {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.9]},
        {"objective": "reg:gamma"},
        {"objective": "count:poisson"},
        {"objective": "survival:cox"},
        {"objective": "binary:logistic"},
        {"objective": "multi:softprob", "num_class": 4},
        {"objective": "multi:softprob", "num_class": 4, "multi_strategy": "multi_output_tree"},
        {"objective": "rank:ndcg"},
        {"objective": "rank:pairwise"},
    ],
    ids=lambda parameters: "-".join(map(str, parameters.values())),
)
def test_objectives(parameters):
    x, y = random_data(missing=0.1)
    is_ranking = parameters["objective"].startswith("rank")
    queries = np.arange(len(x)) // 10 if is_ranking else None
    expect_same(parameters, xgb.DMatrix(x, labels_for(parameters["objective"], y), qid=queries))


@pytest.mark.parametrize(
    "parameters",
    [
        {"lambda": 5, "alpha": 2, "gamma": 3, "max_delta_step": 0.7, "eta": 0.5},
        {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": 12},
        {"max_depth": 6, "max_leaves": 11},
        {"max_bin": 7},
        {"max_bin": 700},
        {"monotone_constraints": "(0,0,-1,1)"},
        {"interaction_constraints": "[[0,1],[2,3,4]]"},
        {"interaction_constraints": "[]"},
        {"num_parallel_tree": 2},
        {"colsample_bytree": 0.5},
    ],
    ids=lambda parameters: "-".join(parameters),
)
def test_tree_parameters(parameters):
    x, y = random_data()
    weights = np.random.default_rng(1).uniform(0.5, 2, len(x))
    data = xgb.DMatrix(x, y, weight=weights)
    if "colsample_bytree" in parameters:
        # `hist` draws other random numbers too, so only a sample with one outcome compares.
        data.set_info(feature_weights=np.repeat([1, 0], 5))
    expect_same(parameters, data, xgb.DMatrix(random_data(seed=5)[0]))


@pytest.mark.parametrize(
    ("load", "parameters"),
    [
        (datasets.load_diabetes, {"min_child_weight": 20}),
        (datasets.load_breast_cancer, {"objective": "binary:logistic"}),
        (datasets.load_digits, {"objective": "multi:softprob", "num_class": 10}),
    ],
)
def test_real_data(load, parameters):
    expect_same(parameters, xgb.QuantileDMatrix(*load(return_X_y=True)))


@pytest.mark.parametrize("strategy", ["one_output_per_tree", "multi_output_tree"])
@pytest.mark.parametrize("onehot", [4, 100])
def test_categories_and_several_labels(strategy, onehot):
    x, y = random_data(missing=0.05)
    rng = np.random.default_rng(2)
    for column, count in ((4, 3), (5, 40)):
        x[:, column] = rng.integers(count, size=len(x))
        y = y + rng.standard_normal(count)[x[:, column].astype(int)]
    x[:, 6] = np.nan
    types = list("qqqqccqqqq")
    labels = np.column_stack([y, np.abs(y), -y * 2])
    data = xgb.DMatrix(x, labels, feature_types=types, enable_categorical=True)
    parameters = {"multi_strategy": strategy, "max_cat_to_onehot": onehot, "base_score": 5}
    ours, _ = expect_same(parameters, data)
    assert any(tree["categories"] for tree in trees_of(ours))
    np.testing.assert_allclose(ours.inplace_predict(x), ours.predict(data), atol=1e-5)


def trees_of(booster):
    return json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]


@pytest.mark.parametrize("matrix", [xgb.DMatrix, xgb.QuantileDMatrix])
@pytest.mark.parametrize(("density", "max_bin"), [(0.02, 256), (0.05, 16), (0.09, 400), (0.3, 256)])
def test_sparse_data(matrix, density, max_bin):
    x = sparse.random_array((4000, 60), density=density, format="csr", dtype=np.float32, rng=3)
    y = x @ np.random.default_rng(3).standard_normal(60)
    extra = {"max_bin": max_bin} if matrix is xgb.QuantileDMatrix else {}
    ours, _ = expect_same({"max_bin": max_bin}, matrix(x, y, **extra))

    backwards = x[:, ::-1].sorted_indices()
    backwards.indices = 59 - backwards.indices
    again = fit({"max_bin": max_bin} | ROWPART, matrix(backwards, y, **extra))
    assert trees_of(again) == trees_of(ours)


def test_tiny_targets_are_fitted_like_any_other():
    x, y = random_data()
    data = xgb.DMatrix(x, y * 1e-6)
    np.testing.assert_allclose(
        fit(ROWPART, data).predict(data), fit({}, data).predict(data), atol=1e-10
    )


def test_the_model_has_xgboosts_statistics():
    ours, theirs = expect_same({}, xgb.DMatrix(*random_data()))
    for our, their in zip(trees_of(ours), trees_of(theirs), strict=True):
        for name in ("left_children", "parents", "split_indices", "default_left"):
            assert our[name] == their[name]
        for name in ("split_conditions", "base_weights", "loss_changes", "sum_hessian"):
            np.testing.assert_allclose(our[name], their[name], rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("name", ["subsample", "colsample_bylevel", "colsample_bynode"])
def test_sampling_follows_the_seed_and_fits_as_well(name):
    x, y = random_data()
    data = xgb.DMatrix(x, y)
    first, again, other = (fit({name: 0.5, "seed": seed} | ROWPART, data) for seed in (1, 1, 2))
    assert trees_of(first) == trees_of(again) != trees_of(other)
    np.testing.assert_allclose(first.predict(data), first.inplace_predict(x), atol=1e-5)
    rows = trees_of(first)[0]["sum_hessian"][0]
    assert rows == pytest.approx(len(x) * (0.5 if name == "subsample" else 1), rel=0.06)
    ours, theirs = (np.std(b.predict(data) - y) for b in (first, fit({name: 0.5}, data)))
    assert ours == pytest.approx(theirs, rel=0.1)


def test_a_booster_follows_new_data_and_new_parameters():
    def train(parameters):
        booster = xgb.Booster(DEFAULTS | parameters, [xgb.DMatrix(*random_data())])
        for step in range(6):
            # Each matrix is freed before the next, which may then get its address.
            booster.update(xgb.DMatrix(*random_data(rows=2000 + step // 2, seed=step)), step)
            booster.set_param({"eta": 0.3 / (1 + step), "max_depth": 2 + step % 3})
            if step == 3:
                booster = pickle.loads(pickle.dumps(booster))
        assert ("grow_rowpart" in booster.save_config()) == bool(parameters)
        return booster.inplace_predict(random_data()[0])

    np.testing.assert_allclose(train(ROWPART), train({}), atol=1e-4)


def test_threads_do_not_change_the_model():
    x, y = random_data(rows=20000)
    one, three = (fit({"nthread": n} | ROWPART, xgb.DMatrix(x, y, nthread=1)) for n in (1, 3))
    assert trees_of(one) == trees_of(three)


@pytest.mark.skipif(DEVICE == "cpu", reason="needs a GPU")
@pytest.mark.parametrize("missing", [0, 0.2, 0.95])
@pytest.mark.parametrize("limits", [{}, {"grow_policy": "lossguide", "max_leaves": 50}])
def test_the_device_does_not_change_the_model(missing, limits):
    x, y = random_data(rows=20000, columns=40, missing=missing)
    parameters = limits | ROWPART | {"max_depth": 9, "base_score": 0}
    # Its cuts are found on the CPU, whichever device trains.
    cpu, gpu = (
        fit(parameters | {"device": device}, xgb.QuantileDMatrix(x, y))
        for device in ("cpu", "cuda")
    )
    assert trees_of(cpu) == trees_of(gpu)


@pytest.mark.parametrize(
    ("parameters", "named"),
    [
        ({"subsample": 0.5, "sampling_method": "gradient_based"}, "gradient_based"),
        ({"colsample_bynode": 0.5}, "feature_weights"),
        ({"multi_strategy": "multi_output_tree", "monotone_constraints": "(1,0)"}, "monotone"),
        ({"multi_strategy": "multi_output_tree", "multi_projection_ratio": 0.5}, "projection"),
        ({"interaction_constraints": "[[0,99]]"}, "feature 99"),
    ],
)
def test_refuses_by_name(parameters, named):
    x, y = random_data(rows=50)
    data = xgb.DMatrix(x, np.column_stack([y, -y]), feature_weights=np.ones(10))
    with pytest.raises(xgb.core.XGBoostError, match=named):
        fit(parameters | ROWPART, data)


def test_refuses_external_memory(tmp_path):
    class Pages(xgb.DataIter):
        left = 2

        def reset(self):
            self.left = 2

        def next(self, take):
            if self.left:
                x, y = random_data(rows=50, seed=self.left)
                take(data=x, label=y)
            self.left -= 1
            return self.left >= 0

    with pytest.raises(xgb.core.XGBoostError, match="external memory"):
        fit(ROWPART, xgb.ExtMemQuantileDMatrix(Pages(cache_prefix=str(tmp_path / "cache"))))
