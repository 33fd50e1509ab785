from ._code import (
    parses as parses,
    syntax_tree as syntax_tree,
    without_comments as without_comments,
)
from ._extract import extract_facts as extract_facts
from ._patch import (
    HUNK_HEADER as HUNK_HEADER,
    NO_FILE as NO_FILE,
    parse_hunks as parse_hunks,
    parse_patch as parse_patch,
    unquote as unquote,
)
from ._recover import recover_patch as recover_patch
from ._roles import (
    inline_tests as inline_tests,
    is_document as is_document,
    is_test_path as is_test_path,
    only_documents_or_tests as only_documents_or_tests,
    role_of as role_of,
)
from ._runners import kind_of_run as kind_of_run
from ._types import (
    INTEGRITY_CODES as INTEGRITY_CODES,
    Edit as Edit,
    Facts as Facts,
    FileChange as FileChange,
    Finding as Finding,
    Hunk as Hunk,
    Line as Line,
    PatchFacts as PatchFacts,
    Role as Role,
    RunFacts as RunFacts,
    TestRun as TestRun,
)
from .findings._claims import admits_failure as admits_failure, is_question as is_question
