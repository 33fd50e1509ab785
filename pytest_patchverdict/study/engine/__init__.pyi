from ._ahead import Pair as Pair
from ._arms import ARMS as ARMS, MODEL_ARMS as MODEL_ARMS, arm_spec as arm_spec, by_rank as by_rank
from ._calibration import (
    Calibration as Calibration,
    conditions_of as conditions_of,
    load_calibration as load_calibration,
)
from ._judge import Judge as Judge
from ._own import own_arms as own_arms
from ._panel import Panel as Panel
from ._row import (
    Metrics as Metrics,
    Record as Record,
    Row as Row,
    Verdict as Verdict,
    blank_row as blank_row,
    mark_best as mark_best,
)
from ._settings import (
    Given as Given,
    keyword_settings as keyword_settings,
    read_settings as read_settings,
    route_of as route_of,
)
from ._single import (
    checkout_for as checkout_for,
    judge_one as judge_one,
    other_attempts as other_attempts,
    read_run as read_run,
)
from ._verdict import Decider as Decider, best_informed as best_informed, hard_fact as hard_fact
