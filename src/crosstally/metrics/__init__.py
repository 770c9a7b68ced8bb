"""`sklearn.metrics` on our kernels, and three of imbalanced-learn's functions.

The names, arguments and conventions are theirs, so only the import changes. A name that is not
listed here is scikit-learn's own.
"""

import importlib as _importlib
import typing as _typing

from crosstally.metrics import _peer
from crosstally.metrics._agreement import (
    accuracy_score,
    balanced_accuracy_score,
    class_likelihood_ratios,
    cohen_kappa_score,
    confusion_matrix,
    hamming_loss,
    matthews_corrcoef,
    multilabel_confusion_matrix,
    zero_one_loss,
)
from crosstally.metrics._centroids import calinski_harabasz_score, davies_bouldin_score
from crosstally.metrics._curves import auc, precision_recall_curve, roc_curve
from crosstally.metrics._partitions import (
    adjusted_mutual_info_score,
    adjusted_rand_score,
    completeness_score,
    contingency_matrix,
    fowlkes_mallows_score,
    homogeneity_completeness_v_measure,
    homogeneity_score,
    mutual_info_score,
    normalized_mutual_info_score,
    pair_confusion_matrix,
    rand_score,
    v_measure_score,
)
from crosstally.metrics._peer import patch_sklearn, unpatch_sklearn
from crosstally.metrics._per_class import (
    f1_score,
    fbeta_score,
    jaccard_score,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
    sensitivity_score,
    sensitivity_specificity_support,
    specificity_score,
)
from crosstally.metrics._probabilities import brier_score_loss, log_loss
from crosstally.metrics._ranking import average_precision_score, roc_auc_score, top_k_accuracy_score
from crosstally.metrics._regression import (
    explained_variance_score,
    mean_absolute_error,
    mean_absolute_percentage_error,
    mean_squared_error,
    r2_score,
    root_mean_squared_error,
)
from crosstally.metrics._silhouette import silhouette_samples, silhouette_score
from crosstally.metrics._summary import classification_report

__all__ = [
    "accuracy_score",
    "adjusted_mutual_info_score",
    "adjusted_rand_score",
    "auc",
    "average_precision_score",
    "balanced_accuracy_score",
    "brier_score_loss",
    "calinski_harabasz_score",
    "class_likelihood_ratios",
    "classification_report",
    "cohen_kappa_score",
    "completeness_score",
    "confusion_matrix",
    "contingency_matrix",
    "davies_bouldin_score",
    "explained_variance_score",
    "f1_score",
    "fbeta_score",
    "fowlkes_mallows_score",
    "hamming_loss",
    "homogeneity_completeness_v_measure",
    "homogeneity_score",
    "jaccard_score",
    "log_loss",
    "matthews_corrcoef",
    "mean_absolute_error",
    "mean_absolute_percentage_error",
    "mean_squared_error",
    "multilabel_confusion_matrix",
    "mutual_info_score",
    "normalized_mutual_info_score",
    "pair_confusion_matrix",
    "patch_sklearn",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "r2_score",
    "rand_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
    "root_mean_squared_error",
    "sensitivity_score",
    "sensitivity_specificity_support",
    "silhouette_samples",
    "silhouette_score",
    "specificity_score",
    "top_k_accuracy_score",
    "unpatch_sklearn",
    "v_measure_score",
    "zero_one_loss",
]
_OURS = tuple(__all__)

if not _typing.TYPE_CHECKING:
    del __all__  # It is made on request, so that `import *` also brings scikit-learn's names.


def __getattr__(name: str) -> _typing.Any:
    if name in ("cluster", "pairwise"):
        return _importlib.import_module(f"{__name__}.{name}")
    return _peer.resolve("sklearn.metrics", name)
