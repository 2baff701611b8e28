"""Kalman filters for the two processes, and the loops of cross-validation.

The Ornstein-Uhlenbeck filters share these terms.

- ``gaps`` has one entry more than the series: ``gaps[i]`` is the time from point ``i - 1`` to
  point ``i``, and both ends are infinite. An infinite gap starts the process afresh.
- A ``process`` is its mean or ``centre``, its ``rate``, which is one over the length scale, and
  ``signal`` and ``noise``: the shares of an observation's variance, which add up to one.
- A belief about the process is a mean, measured from the process's own, and a variance, measured
  in units of the process's own.
"""
