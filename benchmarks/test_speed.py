"""Time, as a multiple of one np.sort of the same scores."""

import functools

import numpy as np
import pytest

from workloads import JOBS, SHAPES, VARIANTS, as_boosters_give, main_case, rare

SIZES = {"10⁶": 10**6, "10⁷": 10**7}
ROUNDS = {"10⁶": 31, "10⁷": 11}


def scikit_learn(y_true, y_score):
    return pytest.importorskip("sklearn.metrics").roc_auc_score(y_true, y_score)


def rapidstats(y_true, y_score):
    return pytest.importorskip("rapidstats.metrics").roc_auc(y_true, y_score)


def scors(y_true, y_score):
    return pytest.importorskip("scors").roc_auc(y_true.astype(bool), y_score)


def empulse(y_true, y_score):
    return pytest.importorskip("empulse.metrics").mpc_score(y_true, y_score)


def by_hand(y_true, y_score):
    positives, negatives = (np.sort(y_score[y_true == label]) for label in (1, 0))
    below = sum(np.searchsorted(negatives, positives, side).sum() for side in ("left", "right"))
    return below / (2 * len(positives) * len(negatives))


def xgboost(y_true, y_score):
    """A booster with no trees, whose margins are the scores. Only its metric is timed."""
    library = pytest.importorskip("xgboost")
    rows = library.DMatrix(np.zeros((len(y_true), 1)), y_true, base_margin=y_score)
    booster = library.train({"objective": "binary:logitraw", "eval_metric": "auc"}, rows, 0)
    return lambda: booster.eval(rows)


PEERS = {
    "AUC by hand in NumPy": by_hand,
    "XGBoost's auc": xgboost,
    "scikit-learn roc_auc_score": scikit_learn,
    "rapidstats roc_auc": rapidstats,
    "scors roc_auc": scors,
    "empulse mpc_score": empulse,
}


@pytest.fixture(scope="module", params=SIZES)
def size(request):
    return request.param


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("job", JOBS)
def test_job(benchmark, ratio, report, size, job, threads):
    data = main_case(SIZES[size])
    sorts = ratio(lambda: JOBS[job](data, threads), lambda: np.sort(data.y_score), ROUNDS[size])
    report("sorts", job, f"{size} rows, {threads} thread{'s' * (threads > 1)}", sorts)
    if (size, threads) == ("10⁷", 1):
        report("sorts", job, "ms at 10⁷, 1 thread", 1000 * benchmark.stats.stats.median)


OTHER_ROWS = {
    "evaluate, 1% positives": ("evaluate", rare(0.01)),
    "evaluate, 0.1% positives": ("evaluate", rare(0.001)),
    "best_point, float32 and bool": ("best_point", as_boosters_give),
    "partial_voros_score, float32 and bool": ("partial_voros_score", as_boosters_give),
}


@pytest.mark.parametrize("name", OTHER_ROWS)
def test_other_rows(ratio, report, size, name):
    job, change = OTHER_ROWS[name]
    data = change(main_case(SIZES[size]))
    sorts = ratio(lambda: JOBS[job](data, 1), lambda: np.sort(data.y_score), ROUNDS[size])
    report("sorts", name, f"{size} rows, 1 thread", sorts)


@pytest.mark.parametrize("peer", PEERS)
def test_peer(ratio, report, size, peer):
    data = main_case(SIZES[size])
    job = functools.partial(PEERS[peer], *data[:2])
    sorts = ratio(job() if PEERS[peer] is xgboost else job, lambda: np.sort(data.y_score), rounds=3)
    report("sorts, with each peer's default threads", peer, f"{size} rows", sorts)


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant(ratio, report, variant):
    main, job = main_case(10**6), JOBS["evaluate"]
    data = VARIANTS[variant](main)
    slowdown = ratio(lambda: job(data, 1), lambda: job(main, 1), rounds=15)
    report(SHAPES, variant, "evaluate, over the main case's", slowdown)


def test_best_point_against_reading_its_input(ratio, report):
    data = main_case(10**7)
    job = functools.partial(JOBS["best_point"], data, 1)
    readings = ratio(job, lambda: (data.y_true.max(), data.y_score.max()), rounds=11)
    report("readings of the input", "best_point", "10⁷ rows, 1 thread", readings)


def test_a_hundred_million_rows(ratio, report):
    data = main_case(10**8)
    sorts = ratio(lambda: JOBS["evaluate"](data, 1), lambda: np.sort(data.y_score), rounds=3)
    report("sorts", "evaluate", "10⁸ rows, 1 thread", sorts)
