"""Patterns as bits, under an energy that is a nonlinear function of their overlaps.

``interaction`` is that function, ``levels`` takes all of one state's sums, ``shortlist`` or
``cubic`` follows a state through a sweep, and ``storage`` puts them behind the seam.
"""
