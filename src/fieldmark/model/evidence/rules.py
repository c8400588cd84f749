"""Sharing a margin among a photo's patches, by the best rule that the encoder and the classifier offer."""

from fieldmark.core.evidence import Pair, PatchValues
from fieldmark.core.protocols import BlockClassifier, LinearClassifier, SharesBlockTerms, SharesLinearMargin, offers
from fieldmark.core.types import Array, Description, Regions
from fieldmark.model.evidence.grid import on_grid
from fieldmark.model.evidence.leaving_out import by_hole
from fieldmark.photos.photo import Photo
from fieldmark.recipe import Recipe
from fieldmark.run.extractor import Encoded
from fieldmark.run.features import describe, feature_shelf


def share_margin(recipe: Recipe, description: Description, regions: Regions, pair: Pair) -> list[PatchValues]:
    encoder, classifier = recipe.encoder, recipe.classifier
    patches: list[PatchValues] = []
    if offers(classifier, BlockClassifier) and offers(encoder, SharesBlockTerms):
        blocks = classifier.block_terms(encoder.encode(description, regions), pair)
        patches = encoder.share_block_terms(description, regions, blocks)
    elif offers(classifier, LinearClassifier) and offers(encoder, SharesLinearMargin):
        patches = encoder.share_linear_margin(description, regions, classifier.linear_margin(pair))
    return patches or by_hole(recipe, description, regions, pair)


def evidence_map(
    recipe: Recipe, photo: Photo, encoded: Encoded, pair: Pair, terms: Array, seen: Description | None = None
) -> Array:
    """`terms` are each region's in the first class's score less the second's. The cells add up to them.

    `seen` is the description that they rest on, where that is not simply what the describers give.
    """
    description = seen or describe(recipe.describers, photo, feature_shelf())[1]
    regions = recipe.locator.regions(description)
    patches = share_margin(recipe, description, regions, pair)
    return on_grid(patches, terms, encoded.regions.visible_boxes, encoded.frame.box[2:])
