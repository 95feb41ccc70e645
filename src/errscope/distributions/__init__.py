"""Known distributions: their samples, posterior, Bayes classifier and Bayes error."""

from errscope.distributions.base import BayesClassifier, Distribution, KnownError
from errscope.distributions.catalogue import (
    checkerboard,
    diagonal,
    noisy_step,
    parity,
    student_grades,
    two_gaussians,
    xor,
)
from errscope.distributions.class_conditional import ClassConditional
from errscope.distributions.from_posterior import FromPosterior
from errscope.distributions.gaussians import GaussianMixture
from errscope.distributions.joint import BayesAnswer, JointTable

__all__ = [
    "BayesAnswer",
    "BayesClassifier",
    "ClassConditional",
    "Distribution",
    "FromPosterior",
    "GaussianMixture",
    "JointTable",
    "KnownError",
    "checkerboard",
    "diagonal",
    "noisy_step",
    "parity",
    "student_grades",
    "two_gaussians",
    "xor",
]
