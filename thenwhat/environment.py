"""What thenwhat tells its libraries through the environment. The user's own values win."""

import os
import sys

NO_TELEMETRY = {"MLFLOW_DISABLE_TELEMETRY": "true", "HF_HUB_DISABLE_TELEMETRY": "1"}
QUIET = {
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


def turn_telemetry_off() -> None:
    """Turn off MLflow's and the hub's telemetry, even if they are imported already."""
    # MLflow looks at its variable before each event, but the hub only as it is imported.
    hub = sys.modules.get("huggingface_hub.constants")
    if hub and "HF_HUB_DISABLE_TELEMETRY" not in os.environ:
        vars(hub)["HF_HUB_DISABLE_TELEMETRY"] = True
    for name, value in NO_TELEMETRY.items():
        os.environ.setdefault(name, value)
