"""A sum of weighted outer products, held as the patterns' bits."""
