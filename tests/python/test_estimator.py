"""The scikit-learn estimator of the examples."""

import numpy as np
import pytest

pytest.importorskip("sklearn")

from estimator import BoostedRegressor
from scipy.sparse import csc_array
from sklearn.datasets import load_diabetes, load_digits
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import mean_pinball_loss, mean_squared_error
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.utils.estimator_checks import check_estimator


@pytest.mark.parametrize("quantile", [None, 0.5])
def test_it_keeps_scikit_learns_rules(quantile):
    check_estimator(BoostedRegressor(quantile=quantile, max_iter=30), on_skip=None)


def held_out(model, X, y):
    return cross_val_predict(model, X, y, cv=KFold(5, shuffle=True, random_state=0))


@pytest.mark.parametrize("load", [load_diabetes, load_digits])
def test_its_squared_error_is_that_of_scikit_learns_own(load):
    X, y = load(return_X_y=True)
    ours = held_out(BoostedRegressor(), X, y)
    theirs = held_out(HistGradientBoostingRegressor(), X, y)
    assert mean_squared_error(y, ours) == pytest.approx(mean_squared_error(y, theirs), rel=0.02)


@pytest.mark.parametrize("alpha", [0.5, 0.8])
def test_so_is_its_quantile_loss(alpha):
    X, y = load_diabetes(return_X_y=True)
    ours = held_out(BoostedRegressor(quantile=alpha), X, y)
    theirs = held_out(HistGradientBoostingRegressor(loss="quantile", quantile=alpha), X, y)
    expected = mean_pinball_loss(y, theirs, alpha=alpha)
    assert mean_pinball_loss(y, ours, alpha=alpha) == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (0, 1e-9), (1e12, 1)])
def test_categories_and_missing_values_in_any_unit(offset, unit):
    X = np.tile([0, 1, 2, 3, 4, np.nan], 50)[:, None]
    y = np.tile([1, 0, 1, 0, 1, 3], 50)
    model = BoostedRegressor(categorical_features=[0]).fit(X, offset + unit * y)
    assert (model.predict(X) - offset) / unit == pytest.approx(y, abs=1e-3)


def test_a_median_that_starts_at_the_lowest_label_still_learns():
    x = np.arange(200.0).reshape(-1, 1)
    model = BoostedRegressor(quantile=0.5).fit(x, 100.0 * (x[:, 0] >= 150))
    np.testing.assert_allclose(model.predict([[0], [199]]), [0, 100], atol=0.1)


def test_sparse_input_gives_the_dense_model():
    X, y = load_digits(return_X_y=True)
    expected = BoostedRegressor(max_iter=5).fit(X, y).predict(X)
    for training in X, csc_array(X):
        found = BoostedRegressor(max_iter=5).fit(training, y).predict(csc_array(X))
        np.testing.assert_array_equal(found, expected)
