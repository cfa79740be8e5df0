VALUES_AT_ONCE: int
VALUES_IN_CACHE: int
MULTIPLIES_AT_ONCE: int
PATTERNS_AT_ONCE: int
CUES_IN_A_PRODUCT: int
CUES_TO_PROBE: int

def copy_ns(nbytes: float, contiguous: bool) -> float: ...
