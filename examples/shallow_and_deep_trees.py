"""A shallow tree underfits and a deep one overfits. Only the true error shows both."""

import errscope as es

world = es.distributions.diagonal(noise=0.15)
X, y = world.sample(1000, seed=0)

training, true = {}, {}
print("depth   training   true")
for depth in (1, 4, None):
    tree = es.TreeClassifier(max_depth=depth).fit(X, y)
    training[depth] = 1 - tree.score(X, y)
    true[depth] = world.true_error(tree).value
    print(f"{depth or 'any':>5}   {training[depth]:8.1%}   {true[depth]:.1%}")
print(f"No classifier errs less than {world.bayes_error().value:.1%}.")

chosen = es.TreeClassifierCV().fit(X, y).best_depth_
print(f"Cross-validation, which sees only the rows, picks depth {chosen}.")
