"""Why a photo of a project looks like one class and not another, according to the model that makes the guesses.

The model gives its margin as weights on the photo's compact vector, the compactor shares those among the parts, and
the encoder among the patches.

A labelled photo is judged as if it had no label. The model has learned it by heart, so its only reason would be
that the photo looks like itself, even where the label is wrong.
"""

from dataclasses import replace

import numpy as np

from fieldmark.classify.parts.tuning import WHOLE_REGION
from fieldmark.core.errors import InputError
from fieldmark.core.evidence import BlockTerm, Pair
from fieldmark.core.protocols import SharesBlockTerms, offers
from fieldmark.core.threads import thread_limit
from fieldmark.core.types import Array
from fieldmark.labelling.guesses import Guesses
from fieldmark.labelling.pile import Pile
from fieldmark.labelling.state import State
from fieldmark.model.evidence.grid import on_grid
from fieldmark.model.examples import Examples
from fieldmark.model.explanation import Explanation, share_out
from fieldmark.run.extractor import Encoded, Extractor
from fieldmark.run.features import describe, feature_shelf
from fieldmark.run.runner import Runner
from fieldmark.training.encoded_set import EncodedSet
from fieldmark.training.examples import choose_examples
from fieldmark.training.pile_model import Margin, UnsolvedPileModel

NEAREST = 6
"""The examples come from so many labelled photos of each of the two classes: twice what a part shows, since not every
part is visible in each. Each has to be described, so more would make the wait longer."""
SAME_VECTOR = 0.8
"""The least cosine between a photo's stored vector and a fresh one. Rounding, even another processor's, leaves it near
1; it is far lower if the photo has changed, or the pile's axes have been learned again."""


def explain(pile: Pile, state: State, number: int, label: str, rival: str) -> tuple[Explanation, list[int]]:
    """A photo's reasons, for two of the guesses' classes; and the number of the photo in each example's `row`."""
    guesses, row, photo = state.guesses, state.rows[number], state.entries[number].photo
    space, runner = state.space, pile.record.runner
    assert space
    extractor, encoder = space.extractor.on(runner.device), space.extractor.encoder
    assert encoder
    assert offers(encoder, SharesBlockTerms)

    frame, description = describe(extractor.describers, photo, feature_shelf())
    regions = extractor.locator.regions(description)
    encoded = Encoded(frame, regions, encoder.encode(description, regions))
    fresh, stored = space.compactor(encoded.vectors[None])[0], guesses.vectors[row]
    if fresh.shape != stored.shape or fresh @ stored < SAME_VECTOR * (stored @ stored):
        raise InputError("This photo's guess is being renewed; ask for its reasons again in a moment.")

    classes = guesses.classes.tolist()
    pair = classes.index(label), classes.index(rival)
    held_out = _held_out(guesses, row)
    margin = _margin(guesses, row, pair, held_out)
    lead = float(margin.scores[pair[0]] - margin.scores[pair[1]])
    blocks = space.compactor.block_terms(encoded.vectors, margin.weights)
    terms = _region_terms(blocks, len(regions.weights), lead)
    patches = encoder.share_block_terms(description, regions, blocks)

    nearest = {each: _nearest(state, row, each, held_out) for each in pair}
    examples, numbers = _examples(state, number, encoded, nearest, extractor, runner)
    probabilities = guesses.calibration.probabilities(margin.scores[None])[0]
    why = Explanation(
        label=label,
        rival=rival,
        margin=lead,
        parts=share_out(encoded, terms, extractor.locator.names(), examples, {pair[0]: label, pair[1]: rival}),
        confidence=float(probabilities[pair[0]]),
        status="checked" if row in guesses.labelled else str(guesses.table["status"][row]),
        photo=photo,
        training=examples,
        rival_probability=float(probabilities[pair[1]]),
        box=frame.box,
        evidence=on_grid(patches, terms, regions.visible_boxes, frame.box[2:]),
    )
    return why, numbers


def _held_out(guesses: Guesses, row: int) -> Array:
    """Which labels to do without, as a mask: the photo's own, and the same label on its burst's other frames.

    A class must keep a label, so its only burst keeps the other frames' labels, and its only photo its own.
    """
    itself = guesses.labelled == row
    its_class = np.isin(guesses.y, guesses.y[itself])
    its_burst = its_class & (guesses.bursts[guesses.labelled] == guesses.bursts[row])
    for held_out in (its_burst, itself):
        if held_out.sum() < its_class.sum():
            return held_out
    return np.zeros(len(itself), bool)


def _margin(guesses: Guesses, row: int, pair: Pair, held_out: Array) -> Margin:
    assert guesses.model
    if not held_out.any():
        return replace(guesses.model.margin(guesses.vectors[row], pair), scores=guesses.scores[row])
    kept = ~held_out
    with thread_limit(1):  # as for the guesses
        model = UnsolvedPileModel(guesses.vectors[guesses.labelled[kept]], guesses.y[kept], guesses.pile)
    return model.margin(guesses.vectors[row], pair)


def _region_terms(blocks: list[BlockTerm], count: int, lead: float) -> Array:
    """Each region's part of the `lead`. The whole photo takes what belongs to no visible part, such as the offset."""
    terms = np.zeros(count)
    for block in blocks:
        terms[block.region] += block.term
    terms[WHOLE_REGION] += lead - terms.sum()
    return terms


def _nearest(state: State, row: int, of_class: int, held_out: Array) -> list[int]:
    """The numbers of a class's labelled photos that the model finds most like this one, of those that can be shown."""
    guesses = state.guesses
    assert guesses.model
    rows = guesses.labelled[(guesses.y == of_class) & ~held_out & (guesses.labelled != row)]
    cosines = guesses.model.embed(guesses.vectors[rows]) @ guesses.model.embed(guesses.vectors[row])
    numbers = state.numbers[rows[np.argsort(-cosines)]].tolist()
    return [number for number in numbers if number in state.entries and not state.entries[number].problem][:NEAREST]


def _examples(
    state: State, number: int, encoded: Encoded, nearest: dict[int, list[int]], extractor: Extractor, runner: Runner
) -> tuple[Examples, list[int]]:
    """The `nearest` photos of each class as examples, and each row's photo.

    The explained photo comes first, in a class of its own that is never shown, so the set is never empty.
    """
    class_of = {number: len(state.guesses.classes)}
    class_of |= {member: each for each, members in nearest.items() for member in members}
    photos = [state.entries[each].photo for each in class_of]
    data = EncodedSet()
    data.append(photos, [encoded, *extractor.extract(photos[1:], runner, "")])
    number_of = dict(zip(photos, class_of, strict=True))
    numbers = [number_of[photo] for photo in data.photos]  # without those that could not be read
    return choose_examples(data, np.array([class_of[each] for each in numbers]), 0), numbers
