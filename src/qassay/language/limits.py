"""The largest programs that qassay takes. Anything larger is refused before it is expanded."""

MAX_OPERATIONS = 1_000_000
MAX_ASSERTIONS = 2_000
MAX_NESTING = 64
MAX_BITS = 10_000
MAX_VECTOR_TARGETS = 18
MAX_TERMS = 5_000
MAX_INTEGER_BITS = 100_000
MAX_CIRCUITS = 300
