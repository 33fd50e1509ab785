from ._code import (
    CONFLICT_MARKER as CONFLICT_MARKER,
    has_grammar as has_grammar,
    new_side as new_side,
    old_side as old_side,
    parses as parses,
    syntax_tree as syntax_tree,
    without_comments as without_comments,
)
from ._diff import (
    HUNK_HEADER as HUNK_HEADER,
    NO_FILE as NO_FILE,
    encodable as encodable,
    parse_hunks as parse_hunks,
    parse_patch as parse_patch,
    unquote as unquote,
)
from ._git import (
    GitError as GitError,
    git as git,
    git_path as git_path,
    resolve_commit as resolve_commit,
)
from ._roles import (
    CODE_SUFFIXES as CODE_SUFFIXES,
    inline_tests as inline_tests,
    is_document as is_document,
    is_prose as is_prose,
    is_test_path as is_test_path,
    only_documents_or_tests as only_documents_or_tests,
    role_of as role_of,
    steers_tests as steers_tests,
    suffix as suffix,
)
from ._types import (
    FileChange as FileChange,
    Hunk as Hunk,
    Line as Line,
    PatchFacts as PatchFacts,
    Role as Role,
)
from ._working_tree import (
    Snapshot as Snapshot,
    WorkingTree as WorkingTree,
    head_of as head_of,
    top_folder as top_folder,
    working_tree as working_tree,
)
