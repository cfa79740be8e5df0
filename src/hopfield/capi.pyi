# This module has no Python names: see capi.pxd.
