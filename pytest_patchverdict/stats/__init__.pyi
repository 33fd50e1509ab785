from ._attempts import (
    BestOfN as BestOfN,
    best_of_n as best_of_n,
    same_issue_auroc as same_issue_auroc,
)
from ._bands import Bands as Bands
from ._certified import (
    DEFAULT_CONFIDENCE as DEFAULT_CONFIDENCE,
    BandSearch as BandSearch,
    certified_bands as certified_bands,
    fewest_issues as fewest_issues,
)
from ._curves import (
    Sweep as Sweep,
    accept_sweep as accept_sweep,
    reject_sweep as reject_sweep,
    reliability_bins as reliability_bins,
    roc_points as roc_points,
)
from ._decisions import (
    STUDY_PRECISION as STUDY_PRECISION,
    Decisions as Decisions,
    apply_bands as apply_bands,
    study_bands as study_bands,
)
from ._fitting import fit_scaling as fit_scaling, weight_for_rate as weight_for_rate
from ._intervals import (
    Estimate as Estimate,
    auroc_difference as auroc_difference,
    auroc_estimate as auroc_estimate,
    mean_auroc_within as mean_auroc_within,
)
from ._metrics import brier as brier, ece as ece, is_correct as is_correct, mcnemar as mcnemar
from ._sample import Floats as Floats, Indices as Indices, Sample as Sample
from ._scaling import Isotonic as Isotonic, Scaling as Scaling
