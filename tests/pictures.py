"""Pictures and weights that the tests generate."""

import json

import numpy as np
from PIL import Image
from safetensors.numpy import load_file, save_file

from fieldmark.describe.backbone.transformer import transform
from fieldmark.describe.backbone.weights import converted
from fieldmark.graph.session import run_each
from fieldmark.photos.decode import layout

COLOURS = [(220, 40, 40), (40, 200, 60), (50, 70, 230), (240, 220, 40), (200, 60, 220), (30, 210, 220)]


def backdrop(rng, size=(80, 64)):
    coarse = rng.integers(70, 180, (6, 6, 1)) + rng.integers(-8, 8, (6, 6, 3))
    return np.array(Image.fromarray(coarse.astype(np.uint8)).resize(size, Image.Resampling.BICUBIC))


def specimen(kind, rng, size=(80, 64)):
    """A disc whose colour and stripes tell its kind, somewhere on a blotchy backdrop."""
    pixels, (y, x) = backdrop(rng, size), np.mgrid[: size[1], : size[0]]
    cx, cy = np.multiply(size, rng.uniform(0.4, 0.6, 2))
    disc = np.hypot(x - cx, y - cy) < min(size) * rng.uniform(0.3, 0.38)
    stripes = np.sin(0.8 * (x * np.cos(kind) + y * np.sin(kind)) + rng.uniform(0, 6)) > 0
    pixels[disc] = (np.array(COLOURS[kind]) * np.where(stripes, 1, 0.4)[..., None])[disc]
    return Image.fromarray(pixels)


def write_classes(folder, sizes, seed=0):
    rng, paths = np.random.default_rng(seed), []
    for kind, (name, count) in enumerate(sizes.items()):
        (folder / name).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            paths.append(folder / name / f"{number}.png")
            specimen(kind, rng).save(paths[-1])
    return paths


def card(width, height):
    """A lopsided picture with no randomness."""
    y, x = np.mgrid[:height, :width]
    return np.dstack([x * 255 // width, y * 255 // height, (x // 11 + y // 7) % 2 * 180]).astype(np.uint8)


def tiny_backbone(folder, registers=0, width=32, depth=12):
    """A folder like DINOv2's, with seeded weights."""
    rng = np.random.RandomState(0)
    shapes = {
        "embeddings.cls_token": (1, 1, width),
        "embeddings.mask_token": (1, width),
        "embeddings.position_embeddings": (1, 1 + 9 * 9, width),
        "embeddings.patch_embeddings.projection": (width, 3, 14, 14),
        "layernorm": (width,),
    }
    if registers:
        shapes["embeddings.register_tokens"] = (1, registers, width)
    for i in range(depth):
        layer = dict.fromkeys(("norm1", "norm2", "layer_scale1.lambda1", "layer_scale2.lambda1"), (width,))
        layer |= {
            f"attention.{name}": (width, width)
            for name in ("attention.query", "attention.key", "attention.value", "output.dense")
        }
        layer |= {"mlp.fc1": (4 * width, width), "mlp.fc2": (width, 4 * width)}
        shapes |= {f"encoder.layer.{i}.{name}": shape for name, shape in layer.items()}
    weights = {}
    for name, shape in shapes.items():
        values = rng.standard_normal(shape)
        if name.endswith(("token", "tokens", "embeddings", "lambda1")):
            weights[name] = 0.3 * values
        else:
            weights[f"{name}.weight"] = 1 + 0.2 * values if "norm" in name else values / np.sqrt(values[0].size)
            weights[f"{name}.bias"] = 0.1 * rng.standard_normal(shape[0])
    folder.mkdir(parents=True, exist_ok=True)
    save_file({name: array.astype(np.float32) for name, array in weights.items()}, folder / "model.safetensors")
    config = {
        "model_type": "dinov2_with_registers" if registers else "dinov2",
        "num_register_tokens": registers,
        "hidden_size": width,
        "num_hidden_layers": depth,
        "num_attention_heads": 2,
        "layer_norm_eps": 1e-6,
        "image_size": 126,
        "patch_size": 14,
    }
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def tiny_vit(folder):
    """The same weights, less the layer scales, as a fine-tuned ViT's folder has them."""
    names = {
        "norm1": "layernorm_before",
        "norm2": "layernorm_after",
        "mlp.fc1": "intermediate.dense",
        "mlp.fc2": "output.dense",
    }
    weights = {}
    for name, array in load_file(tiny_backbone(folder, depth=6) / "model.safetensors").items():
        for old, new in names.items():
            name = name.replace(old, new)
        if "lambda1" not in name and "mask_token" not in name:
            weights[f"vit.{name}"] = array
    save_file(weights, folder / "model.safetensors")
    config = json.loads((folder / "config.json").read_text()) | {"model_type": "vit", "intermediate_size": 128}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "preprocessor_config.json").write_text(
        json.dumps({"image_mean": [0.4, 0.5, 0.6], "image_std": [0.3] * 3})
    )
    return folder


def tokens(backbone, pixels, precision="float32", kept=()):
    """For each picture: the class token, the last block's patch tokens, and each patch's row in those."""
    ready = converted(str(backbone), precision)

    def through(image):
        found = transform(image, ready, [len(ready["blocks"])], kept)
        return {"summary": found.summary, "tokens": found.layers[0], "owner": found.owner}

    return run_each(through, np.stack(pixels)).values()


def clipped_box(photo):
    return photo.pixel_box(*layout(photo))


def shoot(path, picture, taken=None):
    """Save a camera's JPEG. `taken` is as 2024:05:01 10:00:00."""
    exif = Image.Exif()
    if taken:
        exif.get_ifd(0x8769)[0x9003] = taken
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, exif=exif, quality=95)
    return path


def retag(path, keyword="fox", orientation=None, taken=None):
    """Give a JPEG new metadata as a photo manager does, leaving its compressed picture as it is."""
    with Image.open(path) as image:
        exif = image.getexif()
        times = exif.get_ifd(0x8769)
    exif[0x010E] = keyword
    if orientation:
        exif[0x0112] = orientation
    if taken:
        times[0x9003] = taken
    data, segment = path.read_bytes(), exif.tobytes()
    path.write_bytes(b"\xff\xd8\xff\xe1" + (len(segment) + 2).to_bytes(2) + segment + data[data.index(b"\xff\xdb") :])


def rotate(path):
    """A quarter turn clockwise, with the pixels written anew."""
    with Image.open(path) as image:
        turned, exif = image.transpose(Image.Transpose.ROTATE_270), image.getexif()
    turned.save(path, exif=exif, quality=95)


def detections(file, boxes):
    """MegaDetector's file, from each photo's boxes in pixels of 80×64."""
    images = [
        {
            "file": name,
            "detections": [
                {"category": "1", "conf": 0.9, "bbox": (np.array(box) / (80, 64, 80, 64)).tolist()} for box in own
            ],
        }
        for name, own in boxes.items()
    ]
    file.write_text(json.dumps({"images": images}))
    return file
