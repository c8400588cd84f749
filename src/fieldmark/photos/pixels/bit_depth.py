"""Pictures of more than 8 bits a channel, as their camera meant them.

Scientific cameras put 10, 12 or 14 bits into 16 and seldom say so, and processed floats overshoot their range.
"""

import numpy as np
from PIL import Image
from PIL.ExifTags import Base

from fieldmark.core.errors import PhotoError
from fieldmark.core.types import Array

TIFF_STARTS = (b"II*\0", b"MM\0*")
SENSOR_WHITES = (2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)
OVERSHOOT = 0.25
"""How far past black and white, as a share of white, sharpening or calibration can push a float."""


def stated_white(image: Image.Image) -> int | None:
    """The value of white, where the file gives one other than its container's."""
    tags = getattr(image, "tag_v2", {})
    bits, most = (int(np.max(tags.get(tag, 0))) for tag in (Base.BitsPerSample, Base.MaxSampleValue))
    if image.format == "PPM" and image.mode != "F":  # Pillow has already scaled it to 16 bits
        return SENSOR_WHITES[-1]
    return most if most in SENSOR_WHITES[:-1] else 2**bits - 1 if 8 < bits < 16 else None


def _likely_white(values: Array, high: float) -> float:
    if values.dtype.kind in "fb":
        bright = np.quantile(values.ravel()[:: values.size // 100_000 + 1].astype(float), 0.99)
        for white in (1, 255):
            if bright <= white * (1 + OVERSHOOT):
                return white
    elif high <= 255 and not (values.dtype.itemsize == 2 and values.dtype.kind == "u"):  # 8 bits in a wider type
        return 255
    elif not (values % 257).any() or not (values % 16).any():  # fewer bits, already scaled or shifted up to 16
        return SENSOR_WHITES[-1]
    return _sensor_white(high)


def _sensor_white(high: float) -> float:
    """The white of the least depth that holds a frame's brightest value, with no jump from one depth to the next.

    Frames of one scene peak at, say, 1,023 and 1,025, and must look alike. So past one depth's white the scale grows
    gradually, and reaches the next depth, four times as large, when the frame fills half of that.
    """
    passed = [white for white in SENSOR_WHITES[:-1] if white < high]
    if not passed:
        return SENSOR_WHITES[0]
    return min(high**2 / passed[-1], SENSOR_WHITES[len(passed)])


def eight_bit(values: Array, white: float | None = None) -> Array:
    if values.dtype == np.uint8:
        return values
    low, high = float(values.min()), float(values.max())
    if np.isfinite(low + high):
        white = white or _likely_white(values, high)
        if low >= -OVERSHOOT * white and high <= SENSOR_WHITES[-1] * (1 + OVERSHOOT):
            return np.rint(values * np.float32(255 / white)).clip(0, 255).astype(np.uint8)
    raise PhotoError(f"its values run from {low:g} to {high:g}; they must lie in 0-1, 0-255 or 0-65535")


def deep_colour(data: bytes) -> Array | None:
    """A colour file's values in full, which Pillow does not give; None if it is no such file."""
    import cv2

    values = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None or values.ndim < 3 or values.dtype == np.uint8:
        return None
    return values[..., 2::-1]


def with_low_bits(image: Image.Image, data: bytes) -> Image.Image:
    """Pillow keeps the top 8 of 16 bits of colour, which are nearly black if the camera filled only the low ones."""
    if image.mode != "RGB" or image.format not in ("TIFF", "PNG") or ";16" not in str(image.tile[0].args):  # type: ignore[attr-defined]
        return image
    if np.max(image.getextrema()) < 128:  # from half of the range up, white is that of 16 bits
        values = deep_colour(data)
        if values is not None and values.shape[:2] == (image.height, image.width):
            image.paste(Image.fromarray(eight_bit(values, stated_white(image))))
    return image
