from ._code import Code as Code, apply_rule as apply_rule
from ._consensus import Consensus as Consensus
from ._evidence import Evidence as Evidence
from ._informed import Informed as Informed
from ._one_call import OneCall as OneCall
from ._policy import policy as policy, wording as wording
from ._protocol import (
    Arm as Arm,
    AskingArm as AskingArm,
    Context as Context,
    Judgement as Judgement,
    Request as Request,
    Subject as Subject,
)
from ._staged import Staged as Staged
from ._weights import (
    SHIPPED as SHIPPED,
    Weights as Weights,
    load_weights as load_weights,
    probability as probability,
    shipped_weights as shipped_weights,
)
from .features._feature import Measures as Measures
from .features._replay import FEATURES as FEATURES
from .training._examples import (
    Example as Example,
    compare as compare,
    groups as groups,
    make_example as make_example,
)
from .training._fit import (
    LEAST_OF_EACH_OUTCOME as LEAST_OF_EACH_OUTCOME,
    STAGES as STAGES,
    UNTRAINED as UNTRAINED,
    centred_on as centred_on,
    fit_patch as fit_patch,
    fit_run as fit_run,
    fit_weights as fit_weights,
    is_enough as is_enough,
    remembering as remembering,
)
from .training._folds import Folds as Folds, scored as scored
from .training._replay import fit_replay as fit_replay
