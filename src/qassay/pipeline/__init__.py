"""Each step of a run, once, as a plain function."""
