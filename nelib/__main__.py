"""`python -m nelib` is the `nelib` command."""

import sys

from nelib.cli import main

if __name__ == "__main__":
    sys.exit(main())
