"""Choose without holding out a row: add a penalty for size to the training error."""

import errscope as es

world = es.distributions.diagonal(noise=0.05)
X, y = world.sample(5000, seed=0)

choice = es.select(["tree"], X, y, method="srm")
print(choice)

# The price of needing no held-out rows is a cautious choice.
true = world.true_error(choice.model).value
by_folds = es.select(["tree"], X, y)
print(f"\nIts true error is {true:.1%}, within the proved {choice.chosen.bound:.1%}.")
print(f"Cross-validation picks a {by_folds.chosen.label}: ", end="")
print(f"{world.true_error(by_folds.model).value:.1%}, with no proof.")

choice.plot().figure.savefig("structural_risk_minimization.png")
