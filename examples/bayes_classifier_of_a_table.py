"""When the distribution is known, the best classifier is a look-up, and it still makes errors."""

import numpy as np

import errscope as es

# A student's project grade is 1, 2 or 3. The student then fails (-1) or passes (1).
students = es.distributions.JointTable(
    [[0.2, 0.2, 0.15], [0.1, 0.3, 0.05]], values=[1, 2, 3], classes=[-1, 1]
)

sensible = students.true_error(lambda X: np.where(X[:, 0] >= 2, 1, -1)).value
print(f'The rule "a grade of 2 or more passes" errs on {sensible:.0%} of students.\n')

best = students.solve()
print(best)

# With enough rows, a tree finds the same rule without being told the table.
tree = es.TreeClassifier().fit(*students.sample(5000, seed=0))
learned = students.true_error(tree).value
print(f"\nA tree grown on 5,000 students errs on {learned:.0%}:\n{tree.to_rules()}")
