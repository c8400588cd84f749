"""`fieldmark methods`."""

from fieldmark.cli import show


def methods() -> None:
    """List each method, its source and its settings."""
    from fieldmark.methods import METHODS

    for name, method in METHODS.items():
        show.say(
            name,
            f"    {method.summary}",
            f"    Source: {method.source}",
            f"    Settings: {show.settings(method.recipe().settings())}",
            "",
        )
