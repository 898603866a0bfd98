"""What a campaign adds to a run: its caps, its series of run folders, and their history."""
