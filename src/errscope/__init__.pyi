from errscope import bounds as bounds
from errscope import distributions as distributions
from errscope.bounds import error_bound as error_bound
from errscope.diagnosis.column_worth import column_experiment as column_experiment
from errscope.diagnosis.decompose import decompose as decompose
from errscope.diagnosis.decompose import learning_curve as learning_curve
from errscope.diagnosis.floor.api import bayes_floor as bayes_floor
from errscope.diagnosis.oracle import oracle_experiment as oracle_experiment
from errscope.errors import ErrscopeError as ErrscopeError
from errscope.errors import InputError as InputError
from errscope.errors import UsedUpError as UsedUpError
from errscope.holdout.certificate_file import load_certificates as load_certificates
from errscope.holdout.certificate_file import save_certificates as save_certificates
from errscope.holdout.history import list_ledger as list_ledger
from errscope.holdout.leaderboard import leaderboard as leaderboard
from errscope.holdout.planning import plan as plan
from errscope.holdout.predictions import compare_predictions as compare_predictions
from errscope.holdout.predictions import prove_predictions as prove_predictions
from errscope.models.classifier import Classifier as Classifier
from errscope.models.finite import FiniteClassifier as FiniteClassifier
from errscope.models.intervals.estimator import IntervalClassifier as IntervalClassifier
from errscope.models.optimal_linear.estimator import (
    OptimalLinearClassifier as OptimalLinearClassifier,
)
from errscope.models.optimal_tree.classifier import OptimalTreeClassifier as OptimalTreeClassifier
from errscope.models.tree.classifier import TreeClassifier as TreeClassifier
from errscope.selection.select import select as select
from errscope.selection.tree_cv import TreeClassifierCV as TreeClassifierCV
from errscope.study.runs import load_run as load_run
from errscope.study.study import FitResult as FitResult
from errscope.study.study import Study as Study
from errscope.tables.options import ReadOptions as ReadOptions
from errscope.tables.table import read_table as read_table

__version__: str
