"""Test error tends to the true error as rows are added. Training error need not."""

import numpy as np

import errscope as es

world = es.distributions.noisy_step(noise=0.2)
sizes = (10, 100, 1000, 10_000)

tree = es.TreeClassifier().fit(*world.sample(200, seed=0))
truth = world.true_error(tree).value
print(f"One fixed tree has a true error of {truth:.1%}. Each size is tested 100 times.")
print("test rows   typical miss   proved margin (95%, one side)")
typical_miss = {}
for rows in sizes:
    errors = [
        np.mean(tree.predict(X) != y) for X, y in (world.sample(rows, s) for s in range(1, 101))
    ]
    typical_miss[rows] = np.mean(np.abs(np.array(errors) - truth))
    print(f"{rows:9,}   {typical_miss[rows]:12.1%}   {es.bounds.hoeffding_margin(rows):13.1%}")

# The law needs the model to be fixed before the rows are drawn. A tree grown on them is not.
print("\ntraining rows   training error   true error")
gap = {}
for rows in sizes:
    X, y = world.sample(rows, seed=rows)
    grown = es.TreeClassifier().fit(X, y)
    training, true = 1 - grown.score(X, y), world.true_error(grown).value
    gap[rows] = true - training
    print(f"{rows:13,}   {training:14.1%}   {true:10.1%}")
