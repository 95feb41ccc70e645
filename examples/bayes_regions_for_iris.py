"""Model each iris species as a Gaussian, and draw where the Bayes classifier names it."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_iris

import errscope as es

iris = load_iris()  # R. A. Fisher's table, as it ships with scikit-learn
sepals, species = iris.data[:, :2], iris.target
by_species = [sepals[species == code] for code in range(3)]
flowers = es.distributions.GaussianMixture(
    means=[rows.mean(axis=0) for rows in by_species],
    covariances=[np.cov(rows.T) for rows in by_species],
)

bayes = flowers.bayes_classifier()
with_both = flowers.bayes_error().value
with_length = flowers.hide(1).bayes_error().value
on_real_flowers = np.mean(bayes.predict(sepals) != species)
print(f"The species overlap: no rule on sepal length and width errs less than {with_both:.1%}.")
print(f"On length alone, that floor rises to {with_length:.1%}.")
print(f"The Bayes classifier misses {on_real_flowers:.1%} of the 150 real flowers.")

length, width = np.meshgrid(np.linspace(4, 8.2, 300), np.linspace(1.8, 4.6, 300))
regions = bayes.predict(np.column_stack([length.ravel(), width.ravel()])).reshape(length.shape)
colors = ["#0072b2", "#e69f00", "#009e73"]
figure, ax = plt.subplots(layout="constrained")
ax.contourf(length, width, regions, levels=[-0.5, 0.5, 1.5, 2.5], colors=colors, alpha=0.2)
for rows, name, color, marker in zip(by_species, iris.target_names, colors, "os^", strict=True):
    ax.scatter(*rows.T, color=color, marker=marker, label=name)
ax.set(xlabel=iris.feature_names[0], ylabel=iris.feature_names[1])
ax.legend()
figure.savefig("bayes_regions_for_iris.png")
