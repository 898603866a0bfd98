"""Models of the files that users write, and ready-made examples of them."""
