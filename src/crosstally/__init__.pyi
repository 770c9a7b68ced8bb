# The public names. Type checkers read this file, and `__init__.py` loads the names from it.

from crosstally._api.agreement import accuracy as accuracy
from crosstally._api.agreement import balanced_accuracy as balanced_accuracy
from crosstally._api.agreement import kappa as kappa
from crosstally._api.agreement import sensitivity as sensitivity
from crosstally._api.agreement import specificity as specificity
from crosstally._api.clustering import Centroids as Centroids
from crosstally._api.clustering import Scatter as Scatter
from crosstally._api.clustering import davies_bouldin as davies_bouldin
from crosstally._api.confusion import Confusion as Confusion
from crosstally._api.logs import clusters as clusters
from crosstally._api.logs import compare as compare
from crosstally._api.logs import merge as merge
from crosstally._api.logs import raters as raters
from crosstally._api.logs import score as score
from crosstally._api.matching import ClusterMatch as ClusterMatch
from crosstally._api.matching import cluster_kappa as cluster_kappa
from crosstally._api.ratings import fleiss_kappa as fleiss_kappa
from crosstally._api.ratings import gwet_ac as gwet_ac
from crosstally._api.ratings import krippendorff_alpha as krippendorff_alpha
from crosstally._api.results import Results as Results
from crosstally._api.saved import LogTally as LogTally
from crosstally._api.saved import load as load
from crosstally._errors import InputError as InputError
from crosstally._errors import InputWarning as InputWarning
from crosstally._errors import UndefinedMetricWarning as UndefinedMetricWarning
from crosstally._version import __version__ as __version__
