"""A Prefect server of our own, and serving a campaign on that or on a team's."""
