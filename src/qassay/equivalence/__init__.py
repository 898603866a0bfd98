"""Whether two circuits do the same to every input, and an input on which they do not."""
