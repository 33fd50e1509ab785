from ._claims import admits_failure as admits_failure, is_question as is_question
from ._extract import extract_facts as extract_facts
from ._types import INTEGRITY_CODES as INTEGRITY_CODES, Facts as Facts, Finding as Finding
