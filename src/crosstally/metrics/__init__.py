"""`sklearn.metrics` on our kernels, and three of imbalanced-learn's functions.

The names, arguments and conventions are theirs, so only the import changes. A name that is not
listed here is scikit-learn's own.
"""

import importlib as _importlib
import typing as _typing

from crosstally.metrics import _peer
from crosstally.metrics._agreement import accuracy_score as accuracy_score
from crosstally.metrics._agreement import balanced_accuracy_score as balanced_accuracy_score
from crosstally.metrics._agreement import class_likelihood_ratios as class_likelihood_ratios
from crosstally.metrics._agreement import cohen_kappa_score as cohen_kappa_score
from crosstally.metrics._agreement import confusion_matrix as confusion_matrix
from crosstally.metrics._agreement import hamming_loss as hamming_loss
from crosstally.metrics._agreement import matthews_corrcoef as matthews_corrcoef
from crosstally.metrics._agreement import multilabel_confusion_matrix as multilabel_confusion_matrix
from crosstally.metrics._agreement import zero_one_loss as zero_one_loss
from crosstally.metrics._centroids import calinski_harabasz_score as calinski_harabasz_score
from crosstally.metrics._centroids import davies_bouldin_score as davies_bouldin_score
from crosstally.metrics._curves import auc as auc
from crosstally.metrics._curves import precision_recall_curve as precision_recall_curve
from crosstally.metrics._curves import roc_curve as roc_curve
from crosstally.metrics._partitions import adjusted_mutual_info_score as adjusted_mutual_info_score
from crosstally.metrics._partitions import adjusted_rand_score as adjusted_rand_score
from crosstally.metrics._partitions import completeness_score as completeness_score
from crosstally.metrics._partitions import contingency_matrix as contingency_matrix
from crosstally.metrics._partitions import fowlkes_mallows_score as fowlkes_mallows_score
from crosstally.metrics._partitions import (
    homogeneity_completeness_v_measure as homogeneity_completeness_v_measure,
)
from crosstally.metrics._partitions import homogeneity_score as homogeneity_score
from crosstally.metrics._partitions import mutual_info_score as mutual_info_score
from crosstally.metrics._partitions import (
    normalized_mutual_info_score as normalized_mutual_info_score,
)
from crosstally.metrics._partitions import pair_confusion_matrix as pair_confusion_matrix
from crosstally.metrics._partitions import rand_score as rand_score
from crosstally.metrics._partitions import v_measure_score as v_measure_score
from crosstally.metrics._peer import patch_sklearn as patch_sklearn
from crosstally.metrics._peer import unpatch_sklearn as unpatch_sklearn
from crosstally.metrics._per_class import f1_score as f1_score
from crosstally.metrics._per_class import fbeta_score as fbeta_score
from crosstally.metrics._per_class import jaccard_score as jaccard_score
from crosstally.metrics._per_class import (
    precision_recall_fscore_support as precision_recall_fscore_support,
)
from crosstally.metrics._per_class import precision_score as precision_score
from crosstally.metrics._per_class import recall_score as recall_score
from crosstally.metrics._per_class import sensitivity_score as sensitivity_score
from crosstally.metrics._per_class import (
    sensitivity_specificity_support as sensitivity_specificity_support,
)
from crosstally.metrics._per_class import specificity_score as specificity_score
from crosstally.metrics._probabilities import brier_score_loss as brier_score_loss
from crosstally.metrics._probabilities import log_loss as log_loss
from crosstally.metrics._ranking import average_precision_score as average_precision_score
from crosstally.metrics._ranking import roc_auc_score as roc_auc_score
from crosstally.metrics._ranking import top_k_accuracy_score as top_k_accuracy_score
from crosstally.metrics._regression import explained_variance_score as explained_variance_score
from crosstally.metrics._regression import mean_absolute_error as mean_absolute_error
from crosstally.metrics._regression import (
    mean_absolute_percentage_error as mean_absolute_percentage_error,
)
from crosstally.metrics._regression import mean_squared_error as mean_squared_error
from crosstally.metrics._regression import r2_score as r2_score
from crosstally.metrics._regression import root_mean_squared_error as root_mean_squared_error
from crosstally.metrics._silhouette import silhouette_samples as silhouette_samples
from crosstally.metrics._silhouette import silhouette_score as silhouette_score
from crosstally.metrics._summary import classification_report as classification_report

# `__all__` is made on request, so that `import *` also brings scikit-learn's names.
_OURS = tuple(sorted(name for name in globals() if not name.startswith("_")))


def __getattr__(name: str) -> _typing.Any:
    if name in ("cluster", "pairwise"):
        return _importlib.import_module(f"{__name__}.{name}")
    return _peer.resolve("sklearn.metrics", name)
