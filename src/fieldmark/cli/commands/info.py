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
        facts |= {"finds": tree["finder"] is not None, "estimated_finding": found.get("finding")}
    except (KeyError, TypeError, ValueError) as error:
        raise model_file.damaged(model, error) from error
    if json:
        show.as_json(facts)
        return
    source = "boxes" if facts["uses_boxes"] else "whole photos"
    show.say(
        f"Model: {facts['model']}, format {facts['format']}",
        f"Method: {facts['method']}, learned from {source}" + ("; it finds the objects too" if facts["finds"] else ""),
        f"Settings: {show.settings(facts['settings'])}",
        f"Classes ({len(facts['classes'])}): {some(facts['classes'], 20)}",
    )
    if facts["part_names"]:
        show.say("Named parts: " + ", ".join(f"{name} ({part})" for part, name in facts["part_names"].items()))
    show.estimate(found)
