from ._accuracy import arm_sample as arm_sample, compare_arms as compare_arms
from ._agents import (
    AgentRate as AgentRate,
    agent_rates as agent_rates,
    compare_agents as compare_agents,
)
from ._bands import (
    UNSCALED as UNSCALED,
    Aim as Aim,
    BandCheck as BandCheck,
    CrossCheck as CrossCheck,
    Fitted as Fitted,
    Frozen as Frozen,
    calibrate as calibrate,
    cross_check as cross_check,
    freeze as freeze,
)
from ._figures import (
    BASELINE as BASELINE,
    ArmSummary as ArmSummary,
    Comparison as Comparison,
    Interval as Interval,
    PassSummary as PassSummary,
    Ranking as Ranking,
)
from ._labels import add_labels as add_labels
from ._marks import (
    flaws as flaws,
    is_proved as is_proved,
    marks as marks,
    missing_band as missing_band,
    pass_name as pass_name,
    route_name as route_name,
    unheard_model as unheard_model,
)
from ._merge import merge_shards as merge_shards
from ._read import (
    read_one_result as read_one_result,
    read_result as read_result,
    read_results as read_results,
)
from ._store import (
    ARCHIVE as ARCHIVE,
    WORK as WORK,
    find_partial as find_partial,
    next_free as next_free,
    weights_of_partial as weights_of_partial,
    work_folder as work_folder,
)
from ._summary import measure_pass as measure_pass
from ._types import (
    FORMAT_VERSION as FORMAT_VERSION,
    Result as Result,
    Stop as Stop,
)
from ._usage import (
    ArmUsage as ArmUsage,
    total_metrics as total_metrics,
    with_zen_minutes as with_zen_minutes,
)
from ._writer import PassWriter as PassWriter, restore_rows as restore_rows
