"""Many trainings on Ray Tune: search spaces, the sweep, a trial, and their mirror in MLflow."""
