from ._bands import (
    DEFAULT_CONFIDENCE as DEFAULT_CONFIDENCE,
    FOLDS as FOLDS,
    STUDY_PRECISION as STUDY_PRECISION,
    BandSearch as BandSearch,
    Decisions as Decisions,
    apply_bands as apply_bands,
    certified_bands as certified_bands,
    count_decisions as count_decisions,
    cross_validate as cross_validate,
    falls_short as falls_short,
    fewest_issues as fewest_issues,
    inside as inside,
    study_bands as study_bands,
)
from ._calibration import (
    SIDES as SIDES,
    Bands as Bands,
    Isotonic as Isotonic,
    Scaling as Scaling,
    Side as Side,
)
from ._fitting import (
    fit_scaling as fit_scaling,
    held_out_brier as held_out_brier,
    weight_for_rate as weight_for_rate,
)
from ._intervals import (
    BestOfN as BestOfN,
    Estimate as Estimate,
    auroc_difference as auroc_difference,
    auroc_estimate as auroc_estimate,
    best_of_n as best_of_n,
    mean_auroc_within as mean_auroc_within,
    same_issue_auroc as same_issue_auroc,
)
from ._metrics import (
    Flags as Flags,
    Floats as Floats,
    Indices as Indices,
    Sample as Sample,
    Sweep as Sweep,
    accept_sweep as accept_sweep,
    brier as brier,
    ece as ece,
    is_correct as is_correct,
    mcnemar as mcnemar,
    reject_sweep as reject_sweep,
    reliability_bins as reliability_bins,
    roc_points as roc_points,
)
from ._rates import (
    Lead as Lead,
    Rate as Rate,
    look_alike as look_alike,
    paired_lead as paired_lead,
    resolve_rate as resolve_rate,
)
