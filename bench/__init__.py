"""Benchmarks and long checks. ``python -m bench --help`` lists them."""
