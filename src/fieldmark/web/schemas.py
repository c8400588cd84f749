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
    vote: float | None = Field(None, description="Its mean over 20 or more rows is their likely accuracy")


class About(BaseModel):
    model: str = Field(description="The fingerprint")
    classes: list[Label]
    estimated_accuracy: float | None
    has_photos: bool = Field(description="Whether the training photos, or their thumbnails, were found")
    max_upload: int = Field(description="Bytes in one request")


class Example(BaseModel):
    """A training photo."""

    label: Label
    path: str | None = Field(description="Its name below the training folder")
    url: str = Field(description="A JPEG of the part or photo; 404 if it was not found")


class Similar(Example):
    score: float


class Part(BaseModel):
    name: str
    box: Box | None = Field(description="x, y, width and height in the upright photo's pixels; null for all of it")
    contribution: float
    examples: list[Example]


class Why(BaseModel):
    """As `fieldmark explain --json`, with a copy of the photo that any browser can show."""

    label: Label
    rival: Label
    margin: float
    confidence: float
    status: str
    parts: list[Part]
    size: tuple[int, int] = Field(description="The upright photo's width and height")
    picture: str = Field(description="A JPEG data URL")
