"""The ways in which a patch's code is confined, one to a file."""
