"""Pure formulas: what a sample of a given size can prove.

Functions that take `confidence` check their arguments and return a float. Those that take
`log_delta`, the natural logarithm of the chance of being wrong, broadcast over arrays and stay
valid where that chance is too small for a float.
"""

from errscope.bounds.adaptive import (
    log_count_transcripts,
    log_ladder_transcripts,
    log_verdict_transcripts,
)
from errscope.bounds.binomial import (
    binomial_lower,
    binomial_upper,
    error_bound,
    error_lower_bound,
    paired_p_value,
)
from errscope.bounds.concentration import (
    betting_p_value,
    hoeffding_margin,
    kl_lower,
    kl_upper,
    running_bounds,
)
from errscope.bounds.learning import (
    decomposition_bound,
    erm_excess,
    finite_class_gap,
    occam_bound,
    per_class_excess,
    srm_excess,
    srm_penalty,
    training_bias_bound,
    validated_erm_excess,
    validation_excess,
    vc_gap,
)
from errscope.bounds.sizes import (
    allowed_errors,
    finite_class_rows,
    hoeffding_rows,
    pass_chance,
    rows_needed,
)

__all__ = [
    "allowed_errors",
    "betting_p_value",
    "binomial_lower",
    "binomial_upper",
    "decomposition_bound",
    "erm_excess",
    "error_bound",
    "error_lower_bound",
    "finite_class_gap",
    "finite_class_rows",
    "hoeffding_margin",
    "hoeffding_rows",
    "kl_lower",
    "kl_upper",
    "log_count_transcripts",
    "log_ladder_transcripts",
    "log_verdict_transcripts",
    "occam_bound",
    "paired_p_value",
    "pass_chance",
    "per_class_excess",
    "rows_needed",
    "running_bounds",
    "srm_excess",
    "srm_penalty",
    "training_bias_bound",
    "validated_erm_excess",
    "validation_excess",
    "vc_gap",
]
