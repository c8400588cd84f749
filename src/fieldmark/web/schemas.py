"""What the JSON API takes and gives, as /openapi.json describes it."""

from typing import Literal

from pydantic import BaseModel, Field

Label = str | int | float | bool
Box = tuple[int, int, int, int]


class Row(BaseModel):
    """A row of `fieldmark predict`; `path` is the upload's file name."""

    path: str
    label: Label | None
    confidence: float | None
    runner_up: Label | None
    novelty: float | None
    status: Literal["ok", "unsure", "unknown", "empty", "error"]
    message: str
    x: int | None
    y: int | None
    width: int | None
    height: int | None
    model: str
    checked: str | None = None
    taken: str | None = None
    burst: str | None = None
    burst_label: Label | None = None
    file_hash: str | None = None
    found: float | None = None
    upload: int | None = Field(None, description="Its photo's place in the request, from 0")
    vote: float | None = Field(None, description="Its mean over 20 or more rows is their likely accuracy")


class About(BaseModel):
    model: str = Field(description="The fingerprint")
    classes: list[Label]
    estimated_accuracy: float | None
    has_photos: bool = Field(description="Whether the training photos, or their thumbnails, were found")
    max_upload: int = Field(description="Bytes in one request")
    needs_boxes: bool = Field(description="Whether it learned from boxes, so that each photo needs one")
    finds: bool = Field(description="Whether it finds the objects in a photo, and gives a row for each")
    colours: list[str] = Field(description="Of each class's boxes")
    threads: int = Field(description="How many photos it works on at once")


class Example(BaseModel):
    """A training photo."""

    label: Label
    path: str | None = Field(description="Its name below the training folder")
    url: str = Field(description="A JPEG of the part or photo; 404 if it was not found")


class Similar(Example):
    score: float


class Part(BaseModel):
    name: str
    number: int | None
    title: str = Field(description="The name with the number")
    box: Box | None = Field(description="x, y, width and height in the upright photo's pixels; null for all of it")
    contribution: float
    share: float = Field(description="Of the evidence, from −1, all for the rival, to 1")
    examples: list[Example]


class Preview(BaseModel):
    """A copy of the upright photo, or of its box, that any browser can show."""

    size: tuple[int, int] = Field(description="Its width and height in the original")
    picture: str = Field(description="A JPEG data URL")


class Why(Preview):
    """As `fieldmark explain --json`, with pictures."""

    label: Label
    rival: Label
    margin: float
    confidence: float
    rival_probability: float
    status: str
    summary: str
    deciding: str | None = Field(description="The name of the part that stands out")
    parts: list[Part]
    box: Box = Field(description="What was looked at")
    evidence: list[list[float]] = Field(description="Rows of cells over `box` that add up to `margin`")
    map: str = Field(description="The evidence as a transparent PNG data URL, to stretch over `picture`")
