FAULTS: tuple[str, ...]
NO_MEMORY: int
