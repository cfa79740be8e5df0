supported: tuple[str, ...]
isa: str

def select(cap: str) -> None: ...
