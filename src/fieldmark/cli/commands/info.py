"""`fieldmark info`."""

from fieldmark.cli import show
from fieldmark.cli.options import Json, Model


def info(model: Model, json: Json = False) -> None:
    """Describe a model file."""
    from fieldmark.core.wording import some
    from fieldmark.model import file as model_file

    tree = model_file.read(model, arrays=False)
    try:
        found = tree["estimate"]
        facts = {name: tree[name] for name in ("method", "settings", "classes", "format", "model", "uses_boxes")}
        facts |= {"estimated_accuracy": found["accuracy"], "estimated_interval": found["interval"]}
        facts["part_names"] = dict(tree["part_names"])
    except (KeyError, TypeError, ValueError) as error:
        raise model_file.damaged(model, error) from error
    if json:
        show.as_json(facts)
        return
    show.say(
        f"Model: {facts['model']}, format {facts['format']}",
        f"Method: {facts['method']}, learned from {'boxes' if facts['uses_boxes'] else 'whole photos'}",
        f"Settings: {show.settings(facts['settings'])}",
        f"Classes ({len(facts['classes'])}): {some(facts['classes'], 20)}",
    )
    if facts["part_names"]:
        show.say("Named parts: " + ", ".join(f"{name} ({part})" for part, name in facts["part_names"].items()))
    show.estimate(found)
