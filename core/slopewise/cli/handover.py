"""The commands that take finished runs elsewhere."""

import typer

app = typer.Typer()
