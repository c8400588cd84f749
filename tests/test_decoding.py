"""Pictures as cameras and editors save them."""

import io
import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
from pictures import card
from PIL import Image, ImageCms

import fieldmark
from fieldmark import Photo, PhotoError
from fieldmark.photos.decode import decode, extensions

T = Image.Transpose
STORED = {
    1: None,
    2: T.FLIP_LEFT_RIGHT,
    3: T.ROTATE_180,
    4: T.FLIP_TOP_BOTTOM,
    5: T.TRANSPOSE,
    6: T.ROTATE_90,
    7: T.TRANSVERSE,
    8: T.ROTATE_270,
}
CARD = Image.fromarray(card(96, 64))


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def pixels(source, box=None, detail=None):
    return np.asarray(decode(Photo(source, box), detail).image).astype(int)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_loads_upright_and_boxes_use_that_frame(orientation, kind):
    exif = Image.Exif()
    exif[0x0112] = orientation
    file = saved(CARD.transpose(STORED[orientation]) if orientation > 1 else CARD, kind, exif=exif)
    assert np.abs(pixels(file) - CARD)[..., :2].mean() < 12
    assert np.abs(pixels(file, (70, 4, 20, 30)) - np.asarray(CARD)[4:34, 70:90])[..., :2].mean() < 12


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_large_jpeg_is_decoded_small_with_its_box_in_place(orientation):
    upright, exif = Image.new("RGB", (4001, 3003)), Image.Exif()
    upright.paste((255, 0, 0), (2400, 200, 3800, 1400))
    exif[0x0112] = orientation
    file = saved(upright.transpose(STORED[6]) if orientation > 1 else upright, "JPEG", exif=exif)
    assert 300**2 <= np.prod(pixels(file, detail=300).shape[:2]) < 600**2
    assert pixels(file, (2400, 200, 1400, 1200), 300)[2:-2, 2:-2, 0].min() > 200


def test_damaged_files_are_named_and_appended_bytes_are_not_damage():
    whole = saved(Image.fromarray(card(400, 300)), "JPEG")
    for file, cause in ((whole[: len(whole) * 6 // 10], "cut short"), (b"", "empty"), (b"some text", "not a picture")):
        with pytest.raises(PhotoError, match=cause):
            pixels(file, detail=50)
    assert (pixels(whole + bytes(100)) == pixels(whole)).all()


def adobe_rgb():
    """The smallest matrix profile with Adobe RGB's primaries and gamma."""

    def xyz(*values):
        return b"XYZ " + struct.pack(">4i", 0, *(round(v * 65536) for v in values))

    tags = {
        b"rXYZ": xyz(0.6097, 0.3111, 0.0195),
        b"gXYZ": xyz(0.2053, 0.6257, 0.0609),
        b"bXYZ": xyz(0.1492, 0.0632, 0.7446),
    }
    tags |= {b"wtpt": xyz(0.9642, 1, 0.8249)} | dict.fromkeys(
        (b"rTRC", b"gTRC", b"bTRC"), b"curv" + struct.pack(">2IH10x", 0, 1, 563)[:16]
    )
    table = b"".join(name + struct.pack(">2I", 132 + 12 * len(tags) + 20 * i, 20) for i, name in enumerate(tags))
    header = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()[4:128]
    body = header + struct.pack(">I", len(tags)) + table + b"".join(tags.values())
    return struct.pack(">I", len(body) + 4) + body


def test_other_colour_spaces_give_the_srgb_twin():
    red = Image.new("RGB", (32, 32), (200, 40, 60))
    wide = ImageCms.profileToProfile(red, ImageCms.createProfile("sRGB"), io.BytesIO(adobe_rgb()))
    assert abs(wide.getpixel((0, 0))[0] - 200) > 15
    files = [
        saved(red.convert("CMYK"), "JPEG"),
        saved(red.convert("LAB"), "TIFF"),
        saved(red, "PNG", icc_profile=b"damaged"),
    ]
    for file in [
        *files,
        saved(wide, "JPEG", icc_profile=adobe_rgb()),
        saved(wide.convert("RGBA"), "PNG", icc_profile=adobe_rgb()),
    ]:
        assert np.abs(pixels(file, detail=8) - (200, 40, 60)).max() <= 3


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "PPM"])
def test_sixteen_bits_give_the_eight_bit_twin(kind):
    ramp = np.tile(np.arange(256, dtype=np.uint16), (4, 1))
    assert (pixels(saved(Image.fromarray(ramp * 257), kind))[..., 0] == ramp).all()
    # A dark frame has the scale of a 10-bit camera's others, unless its format states the range, as PPM does.
    assert pixels(saved(Image.fromarray(ramp), kind)).max() == (1 if kind == "PPM" else 64)


def test_arrays_of_any_usual_range_agree():
    array = np.asarray(CARD)
    for twin in (array / 255, array.astype(float), array.astype(np.uint16) * 257, array.astype(int)):
        assert (pixels(twin) == array).all()
    for bad in (array.transpose(2, 0, 1), array - 300.0, np.full((4, 4), np.nan), 7):
        with pytest.raises(PhotoError):
            pixels(bad)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_what_lies_under_transparency_does_not_count(mode):
    def cut_out(hidden):
        if mode == "P":
            image = Image.new("P", (64, 64))
            image.putpalette([hidden] * 3 + [10, 200, 30])
            image.paste(1, (9, 9, 41, 41))
            return saved(image, "PNG", transparency=0)
        image = Image.new("RGBA", (64, 64), (hidden, hidden, 0, 0))
        image.paste((10, 200, 30, 255), (9, 9, 41, 41))
        return saved(image.convert(mode), "PNG")

    assert (pixels(cut_out(0), detail=16) == pixels(cut_out(255), detail=16)).all()


@pytest.mark.parametrize("kind", ["GIF", "MPO", "TIFF", "WEBP", "AVIF", "PNG"])
def test_the_first_frame_is_read(kind):
    file = saved(
        Image.new("RGB", (32, 32), "red"), kind, save_all=True, append_images=[Image.new("RGB", (32, 32), "blue")]
    )
    assert np.abs(pixels(file) - (255, 0, 0)).max() < 10
    assert {".heic", ".avif", ".bmp", ".jfif", ".mpo"} <= extensions() and not {
        ".pdf",
        ".eps",
        ".h5",
        ".mpg",
    } & extensions()


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("side", "cause"), [(14_200, "cut short"), (25_000, "400 megapixels"), (90_000, "400 megapixels")]
)
def test_only_pictures_past_the_limit_are_refused_for_their_size(side, cause):
    file = bytearray(saved(Image.new("1", (8, 8)), "PNG"))
    file[16:24] = struct.pack(">2I", side, side)
    file[29:33] = struct.pack(">I", zlib.crc32(file[12:29]))
    with pytest.raises(PhotoError, match=cause):
        pixels(bytes(file[:-20]))


def test_a_box_is_clipped_and_one_outside_is_an_error():
    assert decode(Photo(CARD, (-5, 50, 30, 99))).box == (0, 50, 25, 14)
    with pytest.raises(PhotoError, match="outside"):
        decode(Photo(CARD, (96, 0, 5, 5)))


def test_every_sample_format_loads(data):
    files = [path for path in (data / "formats").rglob("*.*") if "LICENSE" not in path.name]
    assert len(files) > 100 and all(path.suffix.lower() in extensions() for path in files)
    assert all(pixels(path, detail=64).shape[2] == 3 for path in files)
    upright = [pixels(path, detail=64) for path in sorted((data / "formats" / "exif_orientation").glob("*.jpg"))]
    assert all(np.abs(each - upright[0]).mean() < 12 for each in upright)


@pytest.mark.parametrize("kind", [".tif", ".png"])
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("channels", [1, 3])
def test_a_sensors_bits_inside_sixteen_are_the_picture_that_it_meant(kind, bits, channels):
    array = np.asarray(CARD)[..., :channels]
    file = cv2.imencode(kind, np.rint(array[..., ::-1] / 255 * (2**bits - 1)).astype(np.uint16))[1].tobytes()
    assert np.abs(pixels(file) - array).max() <= 1


@pytest.mark.parametrize("peak", [255, 1023, 2046, 4095, 16383, 32767])
@pytest.mark.parametrize("channels", [1, 3])
def test_frames_that_peak_a_little_higher_look_the_same(peak, channels):
    scene = np.rint(np.asarray(CARD)[..., :channels] / 255 * peak).astype(np.uint16)
    frames = []
    for brightest in (peak, peak + 2):
        scene[0, 0] = brightest
        frames.append(pixels(cv2.imencode(".png", scene)[1].tobytes()))
    assert np.abs(frames[0] - frames[1]).max() <= 1


def test_a_dark_picture_that_was_widened_to_sixteen_bits_stays_dark():
    dark = np.asarray(CARD)[..., 0] // 20
    assert (pixels(saved(Image.fromarray(dark.astype(np.uint16) * 257), "TIFF"))[..., 0] == dark).all()


@pytest.mark.parametrize("channels", [1, 3])
def test_floats_that_overshoot_are_clipped(channels):
    values = (array := np.asarray(CARD)[..., :channels]) / np.float32(255)
    values[0, 0], values[-1, -1] = -0.001, 1.02
    assert np.abs(pixels(cv2.imencode(".tif", values[..., ::-1])[1].tobytes()) - array)[1:-1].max() <= 1


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_without_its_last_bytes_is_read_with_a_note(progressive, model):
    whole = saved(Image.fromarray(card(400, 300)), "JPEG", progressive=progressive)
    assert (pixels(whole[:-2]) == pixels(whole)).all()
    cut, uncut, most = fieldmark.load(model).answers([whole[:-2], whole, whole[: len(whole) * 8 // 10]])
    assert cut.label == uncut.label and "last bytes" in cut.message and not uncut.message and most.status == "error"


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_a_malformed_exif_block_costs_no_pixels(kind, rng):
    exif = Image.Exif()
    exif[0x010F], exif[0x011A], exif[0x0128] = "Maker", 72, 2
    exif.get_ifd(0x8769)[0x9003] = "2026:01:01 10:00:00"
    for _ in range(150):
        block = np.frombuffer(exif.tobytes(), np.uint8).copy()
        block[rng.integers(6, len(block), 3)] = rng.choice([0, 1, 2, 5, 7, 255], 3)
        assert pixels(saved(CARD, kind, exif=block[: rng.integers(20, 2 * len(block))].tobytes())).size == 96 * 64 * 3


def test_heic_is_read_by_a_libheif_with_its_memory_faults_mended():
    assert tuple(map(int, pillow_heif.libheif_version().split("."))) >= (1, 23, 3)
    pillow_heif.from_pillow(CARD).save(file := io.BytesIO())
    assert np.abs(pixels(file.getvalue()) - CARD).mean() < 12
