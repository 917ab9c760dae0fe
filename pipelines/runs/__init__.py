"""The parts of a run: its job, workspace, workers, progress and results."""
