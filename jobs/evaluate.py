import typer


def register(app: typer.Typer, benchmark: typer.Typer) -> None:
    """Add this module's commands."""
