"""Models that fit the rows equally well still differ, and each differs in its own way."""

import numpy as np
from sklearn.linear_model import LogisticRegression

import errscope as es

# Every fruit that was seen is small and light, or large and heavy. Which column matters?
random = np.random.default_rng(0)
is_melon = np.arange(200) % 2 == 1
fruit = random.normal(np.where(is_melon, 8.0, 2.0)[:, None], 0.5, size=(200, 2))
kind = np.where(is_melon, "melon", "plum")

models = {"tree": es.TreeClassifier(), "line": LogisticRegression()}
odd_fruit = np.array([[6.0, 1.0], [4.0, 9.0]])  # large and light; small and heavy
answers = {}
for name, model in models.items():
    right = model.fit(fruit, kind).score(fruit, kind)
    answers[name] = model.predict(odd_fruit).tolist()
    print(f"The {name} gets {right:.0%} right, and calls the odd fruit {answers[name]}.")
print("The tree trusts one column and the line weighs both. The rows cannot say which is right.\n")

# A diagnosis looks for such rivals by itself, and shows where they part.
X, y = es.distributions.two_gaussians(distance=1.5, columns=2).sample(600, seed=0)
disagreement = es.decompose("linear", X, y).disagreements[0]
print(disagreement)
