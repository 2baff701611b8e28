"""``python -m fastmemo``."""

import sys

from fastmemo.cli import main

if __name__ == "__main__":
    sys.exit(main())
