"""Lets `python -m landmark_studio` run the command line."""

import sys

from landmark_studio.cli import main

if __name__ == "__main__":
    sys.exit(main())
