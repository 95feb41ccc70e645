"""Past the size that just memorizes the rows, a still larger model can get better again."""

import matplotlib.pyplot as plt
import numpy as np

import errscope as es

world = es.distributions.two_gaussians(distance=4, columns=10).with_label_noise(0.1)
rows = 100
widths = (2, 5, 10, 20, 40, 70, 100, 140, 200, 400, 1000)


def fit_random_network(X, y, width, seed):
    """Random hidden units, and the smallest output weights that fit the rows best."""
    directions = np.random.default_rng(seed).normal(size=(X.shape[1], width))
    weights = np.linalg.lstsq(np.maximum(X @ directions, 0), 2.0 * y - 1)[0]
    return lambda new: (np.maximum(new @ directions, 0) @ weights > 0).astype(int)


training, true = {}, {}
print("hidden units   training   true")
for width in widths:
    errors = []
    for seed in range(5):
        X, y = world.sample(rows, seed)
        predict = fit_random_network(X, y, width, seed)
        errors.append([np.mean(predict(X) != y), world.true_error(predict, points=2000).value])
    training[width], true[width] = np.mean(errors, axis=0)
    print(f"{width:12,}   {training[width]:8.1%}   {true[width]:.1%}")

figure, ax = plt.subplots(layout="constrained")
ax.semilogx(widths, list(true.values()), "o-", label="true error")
ax.semilogx(widths, list(training.values()), ":", label="training error")
ax.axvline(rows, color="grey", linewidth=1, label="as many units as rows")
ax.set(xlabel="hidden units")
ax.legend()
figure.savefig("double_descent.png")
