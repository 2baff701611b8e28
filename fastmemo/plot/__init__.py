"""One function per picture. Each takes ``ax=`` and returns the Axes."""

from fastmemo.plot._icg import *  # noqa: F403
from fastmemo.plot._metrics import *  # noqa: F403
from fastmemo.plot._polynomial import *  # noqa: F403
from fastmemo.plot._timeseries import *  # noqa: F403
