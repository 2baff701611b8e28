"""Stable sorting and selection. NumPy's vectorised sort and partition do the bulk of both."""
