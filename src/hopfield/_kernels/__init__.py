"""The inner loops: one source, compiled once for each instruction set."""
