"""A model with no training errors can be far from the best, which errs on its training rows.

One column is uniform on [0, 1]. The label says whether it is above one half, and is wrong one time
in five. Among unions of intervals the best is the step itself, with an error of 20%. A minimizer of
the training error fences in every noisy row instead.
"""

import numpy as np

import errscope as es

world = es.distributions.noisy_step(noise=0.2)
rows = 2000
X, y = world.sample(rows, seed=0)

memorizer = es.IntervalClassifier().fit(X, y)
training = memorizer.train_errors_ / rows
true = world.true_error(memorizer).value
print(f"{len(memorizer.intervals_)} intervals: training error {training:.1%}, true {true:.1%}.")

step_training = np.mean(world.bayes_classifier().predict(X) != y)
print(f"The step itself: training error {step_training:.1%}, true 20.0%.")

# The best member's training error exceeds the minimizer's by at most the generalization gap, plus
# the optimization gap, plus a margin for sampling. So a low training error can hide a large gap.
excess = step_training - training
bound = es.bounds.training_bias_bound(true - training, optimization_gap=0, rows=rows)
print(f"The two training errors differ by {excess:.1%}; the gap allows up to {bound:.1%}.\n")

parts = es.decompose(es.TreeClassifier(), world, rows=rows)
print(parts)
