"""Tests that the patch's author did not write: given in a file, or written by a model."""
