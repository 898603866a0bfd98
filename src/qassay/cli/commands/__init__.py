"""One module per command, each with `add_parser` and `execute`.

These modules load for `--help`, so each imports its heavy parts inside `execute`.
"""
