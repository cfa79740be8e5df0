# This module has no Python users: see shortcut.pxd.
