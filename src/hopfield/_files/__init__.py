"""Saving and loading. docs/file-format.md is the specification."""
