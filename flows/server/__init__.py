"""Starting and stopping a Prefect server of our own."""
