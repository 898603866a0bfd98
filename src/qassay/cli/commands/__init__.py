"""One module per command, each with `add_parser`, `outputs` and `execute`.

`outputs` declares what the command writes and reads, besides `--junit` and `--calibration`.
These modules load for `--help`, so each imports its heavy parts inside those functions.
"""
