"""The `slopewise` command."""

import sys

from slopewise.cli import handover, launch
from slopewise.cli.commands import app
from slopewise.errors import InputError

app.callback(invoke_without_command=True)(launch.dashboard)
app.add_typer(handover.app)


def main() -> None:
    """A fault in the user's input exits with status 2 and one message."""
    try:
        app()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"Error: {error}. Check the folder's permissions and free space.", file=sys.stderr)
        sys.exit(2)
