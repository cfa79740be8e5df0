"""The ways to hold what a network has learnt, each behind storage.pxd and tracker.pxd."""
