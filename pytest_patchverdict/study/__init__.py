"""Arms, the engine that runs them, and the statistics, results and reports of a pass."""
