"""Kalman filters for the two processes, and the loops of cross-validation.

The Ornstein-Uhlenbeck filters share these terms.

- ``gaps`` has one entry more than the series: ``gaps[i]`` is the time from point ``i - 1`` to
  point ``i``, and both ends are infinite. An infinite gap starts the process afresh.
- ``rate`` is one over the length scale.
- ``signal`` and ``noise`` are the shares of an observation's variance, and add up to one.
- A belief about the process is a mean, measured from the process's own, and a variance, measured
  in units of the process's own.
"""
