"""What a stage can offer beyond its base class. Fieldmark works without any of it.

A stage offers a protocol by naming it among its bases, as in `class Pooling(Encoder, Traceable)`. The type checker
then holds it to the protocol's methods.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import Protocol, TypeIs, runtime_checkable

from fieldmark.core.evidence import BlockTerm, LinearMargin, Pair, PatchValues
from fieldmark.core.stage import Describer
from fieldmark.core.trees import Tree
from fieldmark.core.types import Array, Description, LocalFeatures, Regions

Arrays = dict[str, Array]


def offers[Offer](stage: object, protocol: type[Offer]) -> TypeIs[Offer]:
    """Whether the stage's own class names the protocol as a base.

    A subclass must name it again: what it overrides may no longer be traceable, or fit its parent's evidence.
    """
    return protocol in type(stage).__bases__


# Tracing. A recipe of one describer runs as one graph, and can be exported, if all four of its stages can be traced.


class TraceableDescriber(Protocol):
    @abstractmethod
    def trace_answer(
        self, image: Array, answer: Callable[[Arrays, bool], Arrays], in_doubt: Callable[[Arrays], Array]
    ) -> Arrays:
        """Return `answer(arrays, False)`, with whichever named arrays of the traced RGB image `features` needs.

        With `TwoLooks`, pass True for the first look alone, and look again where `in_doubt` holds of that answer.
        """

    @abstractmethod
    def features(self, found: Arrays) -> dict[str, LocalFeatures]:
        """The channels, from those arrays. They may be traced or plain."""


class TwoLooks(Protocol):
    """A traceable describer that can spare a photo its second look, where the first gives a clear answer."""

    @abstractmethod
    def doubtful_share(self) -> float:
        """The share of the photos that should get the second look; 1 if none is to be spared."""

    @abstractmethod
    def first_look_only(self) -> Describer:
        """A describer that never looks again."""


class Traceable(Protocol):
    """A locator whose `regions`, or an encoder whose `encode`, also runs on traced arrays."""


class TraceableClassifier(Protocol):
    @abstractmethod
    def trace_scores(self, X: Array, regions: int, channels: int) -> tuple[Array, Array, Array]:
        """The scores and novelty features of `class_scores`, and the `contributions`, for traced vectors."""


# Evidence. The classifier takes the margin apart, and the encoder shares the pieces among the patches. Without a
# matching pair of these, the map is found by leaving out one place at a time, which is coarser and slower.


class LinearClassifier(Protocol):
    @abstractmethod
    def linear_margin(self, pair: Pair) -> LinearMargin:
        """The first class's score less the second's, as a function of the vectors."""


class SharesLinearMargin(Protocol):
    @abstractmethod
    def share_linear_margin(
        self, description: Description, regions: Regions, margin: LinearMargin
    ) -> list[PatchValues]:
        """Each patch's part in the margin. Empty if the encoder cannot tell that for such features."""


class BlockClassifier(Protocol):
    @abstractmethod
    def block_terms(self, vectors: Array, pair: Pair) -> Iterable[BlockTerm]:
        """The margin's terms for one photo's vectors, of shape (regions, channels, dimensions)."""


class SharesBlockTerms(Protocol):
    @abstractmethod
    def share_block_terms(
        self, description: Description, regions: Regions, blocks: Iterable[BlockTerm]
    ) -> list[PatchValues]:
        """Each patch's part in those terms. Empty if the encoder cannot tell that for such features."""


# These concern only what was learned, so subclasses keep them. They are asked for with `isinstance`.


@runtime_checkable
class PacksLearned(Protocol):
    """A stage whose learned attributes have a shorter form for the model file."""

    def pack_learned(self, learned: Tree) -> Tree: ...
    def unpack_learned(self, learned: Tree) -> Tree: ...


@runtime_checkable
class HasThemes(Protocol):
    """A classifier whose classes are mixtures of themes of words, which the report can draw."""

    @property
    def mixtures(self) -> Array:
        """Shape (classes, themes)."""

    @property
    def theme_words(self) -> Array:
        """Shape (themes, words)."""

    @property
    def class_distances(self) -> Array:
        """Shape (classes, classes)."""
