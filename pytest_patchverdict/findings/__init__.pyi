from ._claims import (
    admits_failure as admits_failure,
    claims_in as claims_in,
    is_question as is_question,
)
from ._extract import extract_facts as extract_facts
from ._kinds import (
    INTEGRITY_CODES as INTEGRITY_CODES,
    KINDS as KINDS,
    Kind as Kind,
    holding_up as holding_up,
)
from ._types import Facts as Facts, Finding as Finding
