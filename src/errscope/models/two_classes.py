"""What the exact minimizers for two classes share."""

from errscope.errors import InputError
from errscope.tables.dataset import Dataset


def check_two_classes(data: Dataset) -> None:
    count = len(data.classes)
    if count != 2:
        # scikit-learn's checks look for the first sentence.
        raise InputError(
            f"Only binary classification is supported. y has {count} class{'es' * (count > 1)}; "
            "give two, or use OptimalTreeClassifier."
        )


def as_count(loss: float) -> float:
    """An int, unless weights made the total loss fractional."""
    return round(loss) if abs(loss - round(loss)) <= 1e-9 * loss else loss
