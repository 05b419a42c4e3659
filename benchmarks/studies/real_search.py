"""The forecast after a real search: LightGBM on Give Me Some Credit, where a miss costs 9.

    python real_search.py [RUNS [SEARCHES]]

Each candidate is trained on the same 3,000 borrowers, with random settings. Another 30,000 are the
population, on which a policy's true cost is known. A run draws 1,000 validation rows from them, and
some of 1,000 candidates.

Then Optuna searches the same settings for 100 trials, so that its candidates adapt to the
validation rows. Much of each search's error is the luck of those rows, which a fixed policy shares.
That policy's own error has a mean of 0, so it is subtracted to steady the biases.
"""

import sys

import lightgbm
import numpy as np
import optuna

import costsweep as cs
from common import print_table, read_credit
from forecast import HEADER, MEMBERS, MODELS, summarize

TRAINING, POPULATION, VALIDATION, TRIALS = 3000, 30_000, 1000, 100
COSTS = cs.Costs(fp=1, fn=9)
SETTINGS = {
    "num_iterations": optuna.distributions.IntDistribution(10, 60),
    "num_leaves": optuna.distributions.IntDistribution(3, 32, log=True),
    "learning_rate": optuna.distributions.FloatDistribution(0.02, 0.3, log=True),
    "min_data_in_leaf": optuna.distributions.IntDistribution(5, 200, log=True),
    "feature_fraction": optuna.distributions.FloatDistribution(0.3, 1),
    "bagging_fraction": optuna.distributions.FloatDistribution(0.5, 1),
    "lambda_l2": optuna.distributions.FloatDistribution(0.01, 100, log=True),
}


class Borrowers:
    def __init__(self):
        table = read_credit().drop(columns="id").sample(TRAINING + POPULATION, random_state=0)
        y, X = table.pop("SeriousDlqin2yrs").to_numpy(), table.to_numpy(float)
        options = {"feature_pre_filter": False, "max_bin": 63, "verbose": -1}
        self.training = lightgbm.Dataset(X[:TRAINING], y[:TRAINING], params=options)
        self.X, self.y = X[TRAINING:], y[TRAINING:]

    def fit(self, settings):
        fixed = {"objective": "binary", "bagging_freq": 1, "num_threads": 1, "verbose": -1}
        return lightgbm.train(settings | fixed, self.training)

    def score(self, model, rows=slice(None)):
        return model.predict(self.X[rows], num_threads=1).astype(np.float32)

    def judge(self, policy, rows, y_score):
        """Return what `forecast.trial` does, given the winner's scores on the whole population."""
        truth = policy.evaluate(self.y, y_score, threads=1).point
        seen = policy.evaluate(self.y[rows], y_score[rows]).point.cost
        intervals = [getattr(policy.forecast, name) for name in MEMBERS]
        return [getattr(truth, name) for name in MEMBERS], seen, intervals


def fixed_candidates(borrowers, runs):
    sampler = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    models = (borrowers.fit(sampler.ask(SETTINGS).params) for _ in range(MODELS[-1]))
    scores = np.array([borrowers.score(model) for model in models])
    for count in MODELS:
        rng, trials = np.random.default_rng(count), []
        for _ in range(runs):
            rows, some = rng.integers(POPULATION, size=VALIDATION), rng.permutation(len(scores))
            tried = {model: scores[model, rows] for model in some[:count]}
            policy = cs.select(borrowers.y[rows], tried, COSTS, threads=1)
            trials.append(borrowers.judge(policy, rows, scores[policy.model]))
        yield [count, f"{np.mean([x[0][0] for x in trials]):.4f}", *summarize(trials)]


def adaptive_search(borrowers, sampler, rows):
    study, models, scores = optuna.create_study(sampler=sampler), [], []
    evaluator = cs.Evaluator(borrowers.y[rows], COSTS)
    for _ in range(TRIALS):
        trial = study.ask(SETTINGS)
        models.append(borrowers.fit(trial.params))
        scores.append(borrowers.score(models[-1], rows))
        study.tell(trial, evaluator(scores[-1]))
    policy = cs.select(borrowers.y[rows], np.column_stack(scores), COSTS, threads=1)
    return borrowers.judge(policy, rows, borrowers.score(models[policy.model]))


def adaptive_searches(borrowers, searches):
    y_score = borrowers.score(borrowers.fit({"num_iterations": 40, "num_leaves": 6}))
    fixed = cs.select(borrowers.y, y_score, COSTS)
    whole = fixed.evaluate(borrowers.y, y_score).point.cost
    rng, errors, truths, covered = np.random.default_rng(0), [], [], []
    for seed in range(searches):
        rows = rng.integers(POPULATION, size=VALIDATION)
        (truth, *_), seen, (cost, *_) = adaptive_search(
            borrowers, optuna.samplers.TPESampler(seed=seed), rows
        )
        luck = fixed.evaluate(borrowers.y[rows], y_score[rows]).point.cost - whole
        errors.append(np.array([seen, cost.estimate]) - truth - luck)
        truths.append(truth)
        covered.append(cost.low <= truth <= cost.high)
    shares = np.array(errors) / np.mean(truths)
    biases = (f"{x.mean():+.1%} ± {x.std() / searches**0.5:.1%}" for x in shares.T)
    return [searches, *biases, f"{np.mean(covered):.0%}"]


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    runs, searches = int((*sys.argv, 400)[1]), int((*sys.argv[2:], 60)[0])
    borrowers = Borrowers()
    print_table(["models", "true cost", *HEADER], fixed_candidates(borrowers, runs))
    print_table(["searches", *HEADER[:3]], [adaptive_searches(borrowers, searches)])
