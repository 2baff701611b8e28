"""Kernels for log-sum-exp and softmax.

A *slice* is the entries that are summed together. Its *summary* is three numbers: the *peak*, which
is its best score, and two sums of its terms ``exp(beta (x - peak))``. The *whole* is that of the
terms at the peak, which are 1, and the *fraction* is that of the others. Keeping the two apart
stops a 1 from absorbing the small terms. Only their total has a meaning, so a term near 1 may be
counted as a whole less a fraction.

`tiles` cuts an array into tiles that fit the cache, and shares them among threads. `rows` and
`columns` work on one tile, and differ in where a slice lies in memory. `staging` copies a tile that
lies in any other way. `single` does without tiles, for one short slice or a user's compiled code.
"""
