"""A network's whole state as one frozen value, and the formulas that all storages share."""
