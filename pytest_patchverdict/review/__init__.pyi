from ._api import review_proposal as review_proposal
from ._bound import BoundReceipt as BoundReceipt, bind as bind, verify as verify
from ._fixtures import (
    SIDES as SIDES,
    Fixture as Fixture,
    FixtureSide as FixtureSide,
    load_trials as load_trials,
)
from ._questions import QUESTIONS as QUESTIONS, review_state as review_state
from ._review import (
    Reviewer as Reviewer,
    review_once as review_once,
    review_submission as review_submission,
)
from ._summary import Reviewed as Reviewed, summary_blocks as summary_blocks
from ._table import DEFAULT_THRESHOLD as DEFAULT_THRESHOLD, check_threshold as check_threshold
from ._types import Receipt as Receipt, Submission as Submission
from ._validate import validate as validate
