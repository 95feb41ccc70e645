"""A richer class has less bias and generalizes worse. The best class lies in between."""

import matplotlib.pyplot as plt

import errscope as es

world = es.distributions.diagonal(noise=0.15)
depths = (1, 2, 5, 8, 14)

# Given a distribution instead of a table, `decompose` measures the true parts.
parts = {
    d: es.decompose(es.TreeClassifier(max_depth=d), world, rows=500, repeats=2) for d in depths
}

print("depth   error   noise    bias   the rest   verdict")
for depth, found in parts.items():
    rest = found.error - found.noise - found.bias
    print(
        f"{depth:5}{found.error:8.1%}{found.noise:8.1%}{found.bias:8.1%}{rest:11.1%}   "
        f"{found.verdict}"
    )

figure, axes = plt.subplots(3, figsize=(8, 6), layout="constrained")
for ax, depth in zip(axes, (1, 5, 14), strict=True):
    parts[depth].plot(ax).set_xlim(0, 0.4)
    ax.set_title(f"depth {depth}", loc="left")
figure.savefig("bias_against_complexity.png")
