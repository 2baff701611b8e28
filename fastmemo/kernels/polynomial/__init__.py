"""Least squares for polynomials, in a Newton basis whose nodes are taken from the data.

The basis is ``N[0] = 1`` and ``N[k + 1] = N[k] * (x - node[k]) * scale[k]``. Each node is the
point where the latest polynomial, times the root of the weight, is largest (Leja's order), and
each scale is a power of two. That is Gaussian elimination with partial pivoting on the weighted
Vandermonde matrix. The normal equations are therefore well conditioned however x is clustered or
weighted, and the first ``k + 1`` polynomials serve a fit of any lower degree ``k``.
"""
