"""Real-valued patterns.

``exemplars`` holds them, ``screen`` bounds their similarities from a byte a value, ``attention``
finishes the few that can matter, and ``products`` takes over when most of them do.
"""
