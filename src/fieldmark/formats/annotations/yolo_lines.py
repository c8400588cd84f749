"""What the numbers in a line of YOLO's labels mean.

After its class, a line has a box, a box with keypoints, or a polygon. A model's confidence and a track's number may
follow. Nothing marks which is which, so it is told from all the lines of an export together.
"""

from collections.abc import Sequence
from typing import NamedTuple

from fieldmark.formats.annotations.entries import around
from fieldmark.photos.photo import Rectangle

MARGIN = 0.02
"""Of the picture. Rounding and loose drawing put a keypoint or a box this far outside."""
MOSTLY = 0.9
"""The share of keypoints that lie in their boxes, at least. A tail or a wing tip may stick out."""


class Line(NamedTuple):
    values: list[float]
    """The numbers after the class."""
    ends_whole: bool
    """The last is written with no decimal point, as a track's number is."""


class Pose(NamedTuple):
    """As `kpt_shape` gives it."""

    points: int
    depth: int
    """2 numbers for each point, or 3 with its visibility."""

    @property
    def length(self) -> int:
        return 4 + self.points * self.depth


class UnclearShapeError(ValueError):
    """The lines fit keypoints as well as polygons."""


class Layout:
    """How the lines of one export are laid out. `polygons` says that they are known to hold no keypoints."""

    def __init__(self, lines: Sequence[Line], pose: Pose | None, *, polygons: bool) -> None:
        long = [line for line in lines if len(line.values) > 5]
        self._tracked_guesses = _are_tracked_guesses(long)
        self._pose = pose or (None if polygons else _likely_pose(long, self._tracked_guesses))
        self._has_confidences = any(value % 1 for line in lines for value in self._parts(line)[1])

    def _parts(self, line: Line) -> tuple[list[float], list[float]]:
        """The shape, and what follows it."""
        count = len(line.values)
        if self._pose:
            length = self._pose.length if count >= self._pose.length else count if count > 6 else 4
        else:
            length = count - 2 if self._tracked_guesses and count > 5 else count - count % 2
        return line.values[:length], line.values[length:]

    def read(self, line: Line) -> tuple[Rectangle, bool] | None:
        """The box, and whether a model guessed it; None if the line is no shape in shares of the picture."""
        shape, rest = self._parts(line)
        # A confidence of 1 looks like the first track, so other lines decide.
        is_track = len(rest) == 1 and line.ends_whole and (rest[0] > 1 or not self._has_confidences)
        guess = bool(rest) and not is_track
        if self._pose:
            if self._pose.depth == 3:  # people mark a point 0, 1 or 2, and a model gives it a confidence
                guess |= any(visibility % 1 for visibility in shape[6::3])
            shape = shape[:4]
        if len(shape) < 4 or max(shape) > 2:  # a box may overrun, but not by so much
            return None
        return (_box(shape) if len(shape) == 4 else around(shape[::2], shape[1::2])), guess


def _box(values: Sequence[float]) -> Rectangle:
    x, y, width, height = values[:4]
    return x - width / 2, y - height / 2, width, height


def _holds(box: Rectangle, x: float, y: float) -> bool:
    left, top, width, height = box
    return left - MARGIN <= x <= left + width + MARGIN and top - MARGIN <= y <= top + height + MARGIN


def _are_tracked_guesses(lines: Sequence[Line]) -> bool:
    """Whether each line ends in a confidence and a track. A polygon may end in 1 too, at the picture's edge."""
    if not all(line.ends_whole and line.values[-1] >= 1 and len(line.values) % 2 == 0 for line in lines):
        return False
    if _flagged_pose(lines, followers=0):  # the last number is a keypoint's visibility
        return False
    return any(line.values[-2] % 1 and (line.values[-1] > 1 or len(line.values) == 6) for line in lines)


def _pose_of(lines: Sequence[Line], depth: int, followers: int) -> Pose | None:
    """The pose that would leave this many numbers over in the shortest line. Polygons differ more in length."""
    lengths = {len(line.values) for line in lines}
    if not lengths or max(lengths) - min(lengths) + followers > 2:
        return None
    points, over = divmod(min(lengths) - followers - 4, depth)
    return Pose(points, depth) if points > 0 and not over else None


def _flagged_pose(lines: Sequence[Line], followers: int) -> Pose | None:
    """The pose whose every third number is a visibility."""
    if pose := _pose_of(lines, 3, followers):
        shortest = (line for line in lines if len(line.values) == pose.length + followers)
        flags = {flag for line in shortest for flag in line.values[6 : pose.length : 3]}
        if flags <= {0, 1, 2} and ((2 in flags and pose.points > 1) or _fits(lines, pose)):
            return pose
    return None


def _likely_pose(lines: Sequence[Line], tracked_guesses: bool) -> Pose | None:
    for followers in (0, 1, 2):
        if pose := _flagged_pose(lines, followers):
            return pose
    if all(map(_is_turned_box, lines)):
        return None
    for followers in (2,) if tracked_guesses else (0, 1):
        for depth in (2, 3):
            pose = _pose_of(lines, depth, followers)
            if pose and _fits(lines, pose):
                # In a polygon, what is here taken for a width and height would be a corner among the others.
                if all(_holds(_box(line.values), *line.values[2:4]) for line in lines):
                    raise UnclearShapeError
                return pose
    return None


def _fits(lines: Sequence[Line], pose: Pose) -> bool:
    """Whether the boxes lie in the picture, and the keypoints in their boxes. One that is hidden is at 0, 0."""
    inside = []
    for values, _ in lines:
        left, top, width, height = box = _box(values)
        if min(width, height) <= 0 or min(left, top) < -MARGIN or max(left + width, top + height) > 1 + MARGIN:
            return False
        points = (values[i : i + 2] for i in range(4, pose.length, pose.depth))
        inside += [_holds(box, *point) for point in points if any(point)]
    return sum(inside) >= MOSTLY * len(inside)


def _is_turned_box(line: Line) -> bool:
    """Whether it is four corners whose diagonals halve each other."""
    values = line.values
    return len(values) in (8, 9) and all(
        abs(values[i] + values[i + 4] - values[i + 2] - values[i + 6]) < MARGIN for i in (0, 1)
    )
