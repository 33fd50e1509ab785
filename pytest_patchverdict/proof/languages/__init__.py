"""Each language finds, builds and runs a project's tests. Nothing else asks which one it is."""

from pytest_patchverdict.proof.languages._language import (
    Checker as Checker,
    Language as Language,
    Output as Output,
    Repository as Repository,
)
from pytest_patchverdict.proof.languages._reports import (
    COLOUR as COLOUR,
    error_line as error_line,
    not_loaded as not_loaded,
)
from pytest_patchverdict.proof.languages._table import (
    LANGUAGES as LANGUAGES,
    Projects as Projects,
    language_of as language_of,
    with_tests_of as with_tests_of,
)
