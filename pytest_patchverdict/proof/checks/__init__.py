"""The checks of a proof, one module each. All of them read the runs of one Trial."""
