"""The boss will ship only at an error of 10% or less. Scoring under 10% does not prove that."""

import os
from tempfile import TemporaryDirectory

import errscope as es

# The ledger remembers each look at a test set. An example should not write in your own.
scratch = TemporaryDirectory()
os.environ["ERRSCOPE_LEDGER"] = f"{scratch.name}/ledger.sqlite"

small_test = es.error_bound(errors=9, rows=100)
print(f"9 errors in 100 test rows prove only that the true error is at most {small_test:.1%}.\n")

# Decide the size of the test set before looking at it.
plan = es.plan(goal=0.10, expected=0.08)
print(plan, end="\n\n")

world = es.distributions.noisy_step(noise=0.07)
model = es.TreeClassifier(max_depth=1).fit(*world.sample(2000, seed=0))
X, y = world.sample(plan.rows_always, seed=1)
certificate = es.prove_predictions(y, model.predict(X), goal=0.10)
print(certificate, end="\n\n")

# Trying models until one passes would make the proof worthless, so a second look is refused.
rival = es.TreeClassifier(max_depth=8).fit(*world.sample(2000, seed=2))
try:
    es.prove_predictions(y, rival.predict(X), goal=0.10)
except es.UsedUpError as error:
    refusal = str(error)
    print(refusal)
