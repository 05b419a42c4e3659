"""What a release pickled must load and behave the same in every later one."""

import io
import pickle
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import joblib
import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

import costsweep as cs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")

HERE = Path(__file__).parent
GIVEN = SimpleNamespace(**runpy.run_path(HERE / "write_pickles.py"))
X, LABELS, SCORES = GIVEN.X, GIVEN.LABELS, GIVEN.SCORES


@pytest.fixture(params=sorted(HERE.glob("pickles/*")), ids=lambda folder: folder.name)
def load(request):
    def stored(name):
        """It must also survive being stored again."""
        return pickle.loads(pickle.dumps(joblib.load(request.param / f"{name}.pickle")))

    return stored


@pytest.fixture(scope="module")
def fresh():
    return GIVEN.make_objects()


@pytest.mark.parametrize(
    "name", ["costs", "array_costs", "cost_range", "cost_distribution", "scenario"]
)
def test_specs(load, fresh, name):
    stored = load(name)
    assert (stored, hash(stored), repr(stored)) == (
        fresh[name],
        hash(fresh[name]),
        repr(fresh[name]),
    )
    options = {"pos_label": "fraud", "cost_data": GIVEN.AMOUNTS}
    found, expected = (cs.evaluate(LABELS, SCORES, x, **options) for x in (stored, fresh[name]))
    assert found == expected


@pytest.mark.parametrize(
    ("name", "retuned_cost"), [("range_policy", 0.145804), ("row_cost_policy", 0.180117)]
)
def test_policies(load, fresh, name, retuned_cost):
    policy = load(name)
    assert policy == fresh[name] == cs.Policy.from_json(policy.to_json())
    assert policy.predict([0.64, 0.65]).tolist() == [False, True]
    held_out = policy.evaluate(LABELS, SCORES, cost_data=GIVEN.AMOUNTS)
    assert held_out.retuned_normalized_cost == pytest.approx(retuned_cost, abs=1e-6)
    assert "0.65 or more" in held_out.explain()


@pytest.mark.parametrize("path", sorted(HERE.glob("pickles/*/saving_policy.pickle")))
def test_a_policy_with_risks_and_a_budget(path):
    policy, rows = joblib.load(path), GIVEN.AMOUNTS | GIVEN.DAYS
    assert (policy.scenario, policy) == (GIVEN.BUDGET, cs.Policy.from_json(policy.to_json()))
    flagged = policy.predict(SCORES, cost_data=rows)
    if path.parent.name == "2":
        assert np.flatnonzero(flagged).tolist() == [
            3,
            4,
            5,
            6,
            13,
            17,
            18,
            19,
            24,
            25,
            26,
            27,
            33,
            34,
            38,
            39,
        ]
    assert np.bincount(GIVEN.DAYS["day"][flagged]).max() == 4


@pytest.mark.parametrize("name", ["stream_policy", "drift_policy", "limited_ladder"])
def test_what_the_third_release_added(fresh, name):
    paths = sorted(HERE.glob(f"pickles/*/{name}.pickle"))
    assert paths
    for stored in map(joblib.load, paths):
        assert stored == fresh[name] == type(stored).from_json(stored.to_json())
        found, expected = (
            x.evaluate(LABELS, SCORES, cost_data=GIVEN.ARRIVALS) for x in (stored, fresh[name])
        )
        assert found == expected


def test_a_schedule(load):
    assert load("range_policy").threshold_for(cs.Costs(fp=1, fn=8)) == 0.4


def test_a_ladder(load):
    ladder = load("ladder")
    assert ladder.predict([0.1, 0.15, 0.65]).tolist() == ["pass", "review", "block"]
    assert ladder.cost == 3.25
    assert load("actions") == GIVEN.ACTIONS


def test_scorers(load):
    model = GaussianNB().fit(X, LABELS)
    assert load("scorer")(model, X, LABELS) == pytest.approx(0.8606046611662697, rel=1e-12)
    assert load("decision_scorer")(model, X, LABELS) == -0.6


def test_a_fitted_classifier(load):
    model = load("classifier")
    assert (model.threshold_, model.forecast_) == (0.07456269980420314, None)
    assert model.predict(X).tolist() == np.where(X[:, 0] >= 3, "fraud", "ok").tolist()
    assert model.fit(X, LABELS).threshold_ == pytest.approx(0.07456269980420314)


def test_boosting_metrics(load):
    rows = LABELS == "fraud", SCORES
    assert load("lightgbm_metric")(*rows) == ("best_cost", 0.4, False)
    assert load("xgboost_metric")(*rows) == pytest.approx(-0.8606046611662697, rel=1e-12)


@pytest.mark.parametrize("path", sorted(HERE.glob("pickles/*/calibration.pickle")))
def test_a_calibration(path, fresh):
    assert (found := joblib.load(path)) == fresh["calibration"]
    assert found.predict([0.1, 0.65]).tolist() == [0, 1]


def test_new_pickles_name_only_public_things(fresh):
    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            if module.startswith("costsweep"):
                named.add((module, name))
            return super().find_class(module, name)

    named = set()
    for stored in fresh.values():
        Reader(io.BytesIO(pickle.dumps(stored))).load()
    assert {("costsweep", "Policy"), ("costsweep.sklearn", "make_scorer")} <= named
    assert [x for x in named if x[1] not in sys.modules[x[0]].__all__] == []


@pytest.mark.parametrize("name", ["scenario", "range_policy", "scorer"])
def test_an_old_pickle_opens_before_costsweep_is_imported(name):
    program = "import pickle, sys; print(type(pickle.load(open(sys.argv[1], 'rb'))).__module__)"
    path = HERE / f"pickles/1/{name}.pickle"
    run = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True)
    assert run.stdout.strip() == ("sklearn.metrics._scorer" if name == "scorer" else "costsweep")
