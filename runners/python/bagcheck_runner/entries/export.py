"""Both operators, exported by torch.export and run by the program's own module."""

from bagcheck_runner.entries._graph import functions_of

globals().update(functions_of(lambda program: program.module()))
