"""Where the dashboard's own files are."""

from pathlib import Path


def app_folder() -> Path:
    """Return the folder of app.py, pages and assets: inside the package in a wheel, else the repository's root."""
    package = Path(__file__).parent
    return package / "_app" if (package / "_app").is_dir() else package.parents[1]
