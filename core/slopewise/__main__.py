"""`python -m slopewise`, for when the command is not on the PATH."""

from slopewise.cli import main

if __name__ == "__main__":
    main()
