"""Running trials on Ray Tune, and recording them as MLflow runs."""
