"""Where a failure comes from, and the edits that repair it. Start reading at `placing`."""
