"""Finding mutants of a wanted difficulty, from the survival rates of a study."""
