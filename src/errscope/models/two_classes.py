"""What the families for two classes share."""

from errscope.models.family import Problem


def other_than_two_classes(problem: Problem) -> str | None:
    """An obstacle, as `Family.obstacle` words it."""
    count = len(problem.data.classes)
    return None if count == 2 else f"it tells two classes apart, and there are {count}"
