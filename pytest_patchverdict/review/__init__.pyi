from ._bound import BoundReceipt as BoundReceipt, bind as bind, verify as verify
from ._decision import (
    DEFAULT_THRESHOLD as DEFAULT_THRESHOLD,
    QUESTIONS as QUESTIONS,
    check_threshold as check_threshold,
    review_state as review_state,
)
from ._fixtures import (
    SIDES as SIDES,
    Fixture as Fixture,
    FixtureSide as FixtureSide,
    Reviewed as Reviewed,
    load_sides as load_sides,
    summary_blocks as summary_blocks,
)
from ._review import (
    Reviewer as Reviewer,
    lone_reviewer as lone_reviewer,
    review_proposal as review_proposal,
    review_submission as review_submission,
)
from ._types import Receipt as Receipt, Submission as Submission
from ._validate import validate as validate
