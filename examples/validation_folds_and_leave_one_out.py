"""Three ways to choose a tree's depth from held-out rows, each checked against the truth."""

import errscope as es

world = es.distributions.diagonal(noise=0.1, idle=2)
X, y = world.sample(1500, seed=0)

choices = {
    "one validation set": es.select(["tree"], X, y, method="validation"),
    "5 folds": es.select(["tree"], X, y, method="cv", cv=5),
    "leave-one-out": es.select(["tree"], X, y, method="loo"),
}

# The best of many scores flatters the winner. `error` is corrected for that.
true = {}
print(f"{'':20}{'chosen':20}best score   estimate (range)      true")
for name, choice in choices.items():
    true[name] = world.true_error(choice.model).value
    print(
        f"{name:20}{choice.chosen.label:20}{choice.best_score:10.1%}   "
        f"{choice.error:.1%} ({choice.low:.1%}–{choice.high:.1%})   {true[name]:.1%}"
    )
print("A validation set scores on fewer rows, so its range is the widest.")
