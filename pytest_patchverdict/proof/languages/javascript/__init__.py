"""JavaScript and TypeScript packages."""

from pytest_patchverdict.proof.languages.javascript._runners import JavaScript as JavaScript
