"""The `slopewise` command."""

import sys

from slopewise.cli import handover, launch
from slopewise.cli.commands import app
from slopewise.errors import DiskFullError, InputError


def _trim_cache(*result: object, **options: object) -> None:
    from slopewise.geodata.cache import Cache

    Cache.of_user().trim()


app.callback(invoke_without_command=True, result_callback=_trim_cache)(launch.dashboard)
app.add_typer(handover.app)


def main() -> None:
    """A fault in the user's input exits with status 2 and one message."""
    try:
        app()
    except (InputError, DiskFullError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"Error: {error}. Check the folder's permissions and free space.", file=sys.stderr)
        sys.exit(2)
