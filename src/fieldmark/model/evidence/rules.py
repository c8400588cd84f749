"""Which rule shares a method's terms out among its patches. Each is imported only for a model that needs it."""

from collections.abc import Callable, Iterator

from fieldmark.core.types import Array, Description, Regions
from fieldmark.model.evidence.grid import PatchValues, on_grid
from fieldmark.photos.photo import Photo
from fieldmark.recipe import Recipe
from fieldmark.run.extractor import Encoded
from fieldmark.run.features import describe, feature_shelf

Rule = Callable[[Recipe, Description, Regions, tuple[int, int]], Iterator[PatchValues]]
LINEAR = ("LinearSVM", "LinearRidge", "Logistic")


def rule_for(recipe: Recipe) -> Rule:
    """Stages go by their names in the model file, so a user's subclass gets the rule that suits any method."""
    encoder, classifier = type(recipe.encoder).__name__, type(recipe.classifier).__name__
    one_backbone = [type(describer).__name__ for describer in recipe.describers] == ["Backbone"]
    if one_backbone and (encoder, classifier) == ("Pooling", "PartKernels"):
        from fieldmark.model.evidence.tokens import by_token

        return by_token
    if one_backbone and encoder == "Summary" and classifier in LINEAR:
        from fieldmark.model.evidence.tokens import by_likeness

        return by_likeness
    if encoder in ("Fisher", "EvenFisher") and classifier in LINEAR:
        from fieldmark.model.evidence.fisher import by_patch

        return by_patch
    from fieldmark.model.evidence.leaving_out import by_hole

    return by_hole


def evidence_map(
    recipe: Recipe, photo: Photo, encoded: Encoded, pair: tuple[int, int], terms: Array, seen: Description | None = None
) -> Array:
    """`terms` are each region's in the first class's score less the second's. The cells add up to them.

    `seen` is the description that they rest on, where that is not simply what the describers give.
    """
    description = seen or describe(recipe.describers, photo, feature_shelf())[1]
    regions = recipe.locator.regions(description)
    patches = rule_for(recipe)(recipe, description, regions, pair)
    return on_grid(patches, terms, encoded.regions.visible_boxes, encoded.frame.box[2:])
