from copy import deepcopy
from types import SimpleNamespace

import numpy as np
import pytest

from app.kernels import sgd

WIDTH, LANES = 16, (0,)
USERS, ITEMS, BINS, SLOTS = 5, 4, 3, 6
TERMS = {
    "plain": (),
    "svdpp": ("anchors",),
    "time_svdpp": ("anchors", "variations", "errors"),
    "tensor_svd": ("tensor", "errors"),
}
every_model = pytest.mark.parametrize("terms", TERMS.values(), ids=TERMS)
# `downhill` is where the steps of the time factors go.
MOVED = ("p", "q", "user_terms", "item_terms", "varied", "xg", "sh", "downhill")


def problem(rows):
    rng = np.random.default_rng(0)

    def normal(*shape):
        return rng.normal(0, 0.3, shape).astype(np.float32)

    def indices(size, *shape):
        return rng.integers(size, size=(rows, *shape), dtype=np.uint32)

    weights = normal(rows, 2) * 3
    weights[1::3, 0] = 0
    return SimpleNamespace(
        users=indices(USERS),
        items=indices(ITEMS),
        bins=indices(BINS),
        slots=indices(SLOTS // 2, 2) + np.array([0, SLOTS // 2], np.uint32),
        weights=weights,
        targets=normal(rows) * 3,
        p=normal(USERS, WIDTH),
        q=normal(ITEMS, WIDTH),
        anchors=normal(USERS, WIDTH),
        user_terms=np.abs(normal(USERS, sgd.TERMS)),
        item_terms=np.abs(normal(ITEMS, sgd.TERMS)),
        varied=normal(SLOTS, WIDTH),
        stiffness=np.abs(normal(SLOTS)) * 10,
        xg=normal(USERS, 2, WIDTH),
        sh=normal(ITEMS, 2, WIDTH),
        yzl=normal(BINS, 3, WIDTH),
        downhill=np.zeros((BINS, 4, WIDTH), np.float32),
        errors=np.zeros(rows, np.float32),
    )


def tensor_of(v):
    return sgd.Tensor(v.bins, v.xg, v.sh, v.yzl, LANES)


def descend(v, terms, rate, bias_rate):
    options = {
        "anchors": v.anchors,
        "variations": sgd.Variations(v.slots, v.weights, v.varied, v.stiffness),
        "tensor": (tensor_of(v), v.downhill),
        "errors": v.errors,
    }
    return sgd.descend(
        v.users, v.items, v.targets, v.p, v.q, v.user_terms, v.item_terms,
        np.float32(rate), np.float32(bias_rate), LANES,
        *(option if name in terms else None for name, option in options.items()),
    )  # fmt: skip


def time_products(v, n):
    (x, g), (s, h), (y, z, el) = v.xg[v.users[n]], v.sh[v.items[n]], v.yzl[v.bins[n]]
    return x @ y + s @ z + (g * h) @ el


def taste(v, terms, n):
    return v.p[v.users[n]] + ("variations" in terms) * v.weights[n] @ v.varied[v.slots[n]]


def error(v, terms, n):
    biases = v.user_terms[v.users[n], sgd.BIAS] + v.item_terms[v.items[n], sgd.BIAS]
    products = taste(v, terms, n) @ v.q[v.items[n]] + ("tensor" in terms) * time_products(v, n)
    return v.targets[n] - biases - products


def twin(v, terms, rate, bias_rate):
    for n, (u, i, t) in enumerate(zip(v.users, v.items, v.bins, strict=True)):
        old = deepcopy(v)
        v.errors[n] = e = error(old, terms, n)
        for side in v.user_terms[u], v.item_terms[i]:
            side[sgd.BIAS] += bias_rate * (e - side[sgd.BIAS_PENALTY] * side[sgd.BIAS])
        on_user, on_item = v.user_terms[u, sgd.FACTOR_PENALTY], v.item_terms[i, sgd.FACTOR_PENALTY]
        own = old.p[u] - ("anchors" in terms) * v.anchors[u]
        v.p[u] += rate * (e * old.q[i] - on_user * own)
        v.q[i] += rate * (e * taste(old, terms, n) - on_item * old.q[i])
        for slot, weight in zip(v.slots[n], v.weights[n], strict=True):
            if "variations" in terms and weight:
                penalty = on_user * v.stiffness[slot]
                v.varied[slot] += rate * (e * weight * old.q[i] - penalty * old.varied[slot])
        if "tensor" in terms:
            (x, g), (s, h), (y, z, el) = old.xg[u], old.sh[i], v.yzl[t]
            v.xg[u] += rate * (e * np.array([y, h * el]) - on_user * old.xg[u])
            v.sh[i] += rate * (e * np.array([z, g * el]) - on_item * old.sh[i])
            v.downhill[t] += [e * x, e * s, e * g * h, x**2 + s**2 + (g * h) ** 2]
    return v.errors @ v.errors


@every_model
def test_an_epoch_matches_its_twin(terms):
    actual, expected = problem(40), problem(40)
    loss = descend(actual, terms, 0.05, 0.02)
    assert loss == pytest.approx(twin(expected, terms, 0.05, 0.02), rel=1e-4)
    for name in (*MOVED, *({"errors"} & set(terms))):
        np.testing.assert_allclose(vars(actual)[name], vars(expected)[name], atol=2e-5)


def objective(v, terms):
    """Half the squared error of the first row, plus half of each penalty that it bears."""
    u, i = v.users[0], v.items[0]
    on_user = np.sum((v.p[u] - ("anchors" in terms) * v.anchors[u]) ** 2)
    on_user += (
        ("variations" in terms) * v.stiffness[v.slots[0]] @ np.sum(v.varied[v.slots[0]] ** 2, 1)
    )
    on_user += ("tensor" in terms) * np.sum(v.xg[u] ** 2)
    on_item = np.sum(v.q[i] ** 2) + ("tensor" in terms) * np.sum(v.sh[i] ** 2)
    total = error(v, terms, 0) ** 2
    for side, squares in (v.user_terms[u], on_user), (v.item_terms[i], on_item):
        total += side[sgd.BIAS_PENALTY] * side[sgd.BIAS] ** 2 + side[sgd.FACTOR_PENALTY] * squares
    return total / 2


def slopes(v, terms, values):
    result = np.zeros(values.shape)
    for index in np.ndindex(values.shape):
        middle, ends = values[index], []
        for values[index] in middle + 1e-5, middle - 1e-5:
            ends.append(objective(v, terms))
        values[index], result[index] = middle, (ends[0] - ends[1]) / 2e-5
    return result


@every_model
def test_a_step_follows_the_gradient_by_finite_differences(terms):
    before, after, rate = problem(1), problem(1), 0.05
    for name in (*MOVED, "yzl"):
        setattr(before, name, getattr(before, name).astype(np.float64))
    descend(after, terms, rate, rate)
    for name in MOVED[:-1]:
        learned = np.s_[:, sgd.BIAS] if name.endswith("terms") else np.s_[:]
        start, end = getattr(before, name)[learned], getattr(after, name)[learned]
        np.testing.assert_allclose((start - end) / rate, slopes(before, terms, start), atol=1e-4)
    downhill = after.downhill[:, : sgd.CURVATURE]
    np.testing.assert_allclose(-downhill, slopes(before, terms, before.yzl), atol=1e-4)


def test_a_stiff_variation_shrinks_to_zero_and_no_further():
    v = problem(1)
    v.stiffness[:] = 1e6
    v.targets -= error(v, TERMS["time_svdpp"], 0)
    descend(v, TERMS["time_svdpp"], 0.05, 0.05)
    np.testing.assert_allclose(v.varied[v.slots[0]], 0, atol=1e-6)


def test_tensor_scores_match_their_twin():
    v = problem(20)
    expected = [time_products(v, n) for n in range(20)]
    np.testing.assert_allclose(
        sgd.score_tensor(tensor_of(v), v.users, v.items), expected, atol=1e-5
    )
