"""Prefect flows and schedules: orchestration only."""

from qassay.tasks.telemetry import turn_off_telemetry

# Here, because it must come before whichever module is the first to import Prefect.
turn_off_telemetry()
