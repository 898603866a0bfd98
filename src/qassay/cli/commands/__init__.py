"""One module per command, each with `add_arguments`, `outputs` and `execute`.

A module's docstring is its command's help, and the first line is what `qassay --help` lists.
`outputs` declares what the command writes and reads, but for the flags that `main` adds.
`execute` returns the exit status, or nothing if it can only fail by raising.
These modules load for `--help`, so each imports its heavy parts inside those functions, or takes
them from `qassay`, whose names load on first use.
"""
