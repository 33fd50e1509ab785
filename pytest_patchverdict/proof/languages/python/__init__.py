"""Python projects."""

from pytest_patchverdict.proof.languages.python._runners import Python as Python
