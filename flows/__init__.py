"""Prefect flows and schedules: orchestration only."""
