"""C and C++ projects."""

from pytest_patchverdict.proof.languages.cmake._project import CMake as CMake
