"""One sweep, written once over every form, and the two drivers that repeat it."""
