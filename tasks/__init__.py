"""Prefect tasks, each wrapping one step of the pipeline."""
