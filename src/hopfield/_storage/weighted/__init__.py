"""A sum of weighted outer products, held as the patterns' bits."""

from hopfield._storage.weighted.storage import Weighted

__all__ = ["Weighted"]
