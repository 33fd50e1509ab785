"""Rust crates."""

from pytest_patchverdict.proof.languages.rust._cargo import Rust as Rust
