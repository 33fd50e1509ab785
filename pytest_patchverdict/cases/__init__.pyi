from ._case import (
    RECORDED_EDITS as RECORDED_EDITS,
    UNKNOWN_TOOL as UNKNOWN_TOOL,
    AnswerKey as AnswerKey,
    Attempt as Attempt,
    Case as Case,
    Step as Step,
    encode_case as encode_case,
    is_mostly_unread as is_mostly_unread,
    opaque_id as opaque_id,
    parse_case as parse_case,
)
from ._chat import as_messages as as_messages
from ._load import (
    MAX_CASE_BYTES as MAX_CASE_BYTES,
    CaseEntry as CaseEntry,
    CaseIndex as CaseIndex,
    case_files as case_files,
    demonstration_cases as demonstration_cases,
    index_cases as index_cases,
    is_demonstration as is_demonstration,
    read_cases as read_cases,
    read_entries as read_entries,
    select as select,
)
from ._redact import masker as masker
from ._select import (
    Origin as Origin,
    StudyCandidate as StudyCandidate,
    StudyDesign as StudyDesign,
    describe_dropped as describe_dropped,
    select_study_set as select_study_set,
)
from ._shard import Shard as Shard
from ._study_set import (
    CASES_FILE as CASES_FILE,
    candidates_in as candidates_in,
    check_destination as check_destination,
    shared_repositories as shared_repositories,
    write_study_set as write_study_set,
)
