"""Kernels for log-sum-exp, softmax and ranking.

A *slice* is the entries that are summed together. Its *summary* is three numbers: the *peak*, which
is its best score, and two sums of its terms ``exp(beta (x - peak))``. The *whole* is that of the
terms at the peak, which are 1, and the *fraction* is that of the others. Keeping the two apart
stops a 1 from absorbing the small terms.

The sweeps in `rows` and `columns` differ in where a slice lies in memory. Each takes the steps that
its ``steps`` argument names, so a slice too long for one call can be done in pieces.
"""

FIND_PEAKS = 1
ADD_TERMS = 2
KEEP_TERMS = 4
"""With `ADD_TERMS`: write each term to ``out``."""
WRITE_LOGSUMEXP = 8
WRITE_SOFTMAX = 16
"""Divide the terms that ``out`` holds by their sum."""
WRITE_LOG_SOFTMAX = 32
LOAD_SUMMARY = 64
SAVE_SUMMARY = 128

WRITES_ENTRIES = KEEP_TERMS | WRITE_SOFTMAX | WRITE_LOG_SOFTMAX
SUMMARISE = FIND_PEAKS | ADD_TERMS | SAVE_SUMMARY
LOGSUMEXP = FIND_PEAKS | ADD_TERMS | WRITE_LOGSUMEXP
SOFTMAX = FIND_PEAKS | ADD_TERMS | KEEP_TERMS | WRITE_SOFTMAX
LOG_SOFTMAX = FIND_PEAKS | ADD_TERMS | WRITE_LOG_SOFTMAX
