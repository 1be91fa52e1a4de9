"""The `slopewise` command."""

import atexit
import gc
import io
import sys

from slopewise.cli.commands import app
from slopewise.errors import SlopewiseError


def main() -> None:
    """Run the command line. An error in the user's input prints one message and exits with status 2."""
    atexit.register(gc.freeze)  # or Python walks all of torch's objects once more before it ends
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows cannot take every name
    try:
        app()
    except SlopewiseError as error:
        message = str(error)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        message = f"{place}{error.strerror or error}. Check the path, its permissions and the free space."
    except MemoryError:
        message = "There is not enough memory. Set a larger `cell_size`, or clip the DEM to a smaller area."
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)
