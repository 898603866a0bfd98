"""Prefect reports usage to its makers unless it is told not to before it is imported."""

import os


def turn_off_telemetry() -> None:
    """Turn Prefect's analytics off, unless the environment already says what the user wants."""
    wanted = os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
    if wanted.lower() not in {"1", "true", "yes", "on"}:
        os.environ.setdefault("DO_NOT_TRACK", "1")
        os.environ.setdefault("PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY", "false")
