"""Time, as a multiple of one np.sort of the same scores."""

import numpy as np
import pytest

from workloads import JOBS, VARIANTS, main_case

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


PEERS = {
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
def test_job(ratio, report, size, job, threads):
    data = main_case(SIZES[size])
    sorts = ratio(lambda: JOBS[job](data, threads), lambda: np.sort(data.y_score), ROUNDS[size])
    report("sorts", job, f"{size} rows, {threads} thread{'s' * (threads > 1)}", sorts)


@pytest.mark.parametrize("peer", PEERS)
def test_peer(ratio, report, size, peer):
    data = main_case(SIZES[size])
    sorts = ratio(lambda: PEERS[peer](*data[:2]), lambda: np.sort(data.y_score), rounds=3)
    report("sorts, with each peer's default threads", peer, f"{size} rows", sorts)


@pytest.mark.parametrize("job", ["evaluate", "evaluate, weights", "sweep"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_variant(ratio, report, size, variant, job):
    main = main_case(SIZES[size])
    data = VARIANTS[variant](main)
    slowdown = ratio(lambda: JOBS[job](data, 1), lambda: JOBS[job](main, 1), ROUNDS[size] // 2)
    report("time over the main case's, 1 thread", variant, f"{job}, {size}", slowdown)


def test_a_hundred_million_rows(ratio, report):
    data = main_case(10**8)
    sorts = ratio(lambda: JOBS["evaluate"](data, 1), lambda: np.sort(data.y_score), rounds=3)
    report("sorts", "evaluate", "10⁸ rows, 1 thread", sorts)
