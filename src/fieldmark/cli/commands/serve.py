"""`fieldmark serve`."""

from typing import Annotated

from typer import Option

from fieldmark.cli import show
from fieldmark.cli.options import Device, Jobs, Model, NoBoxes, Photos, Weights, open_model, running


def serve(
    model: Model,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="The page's port; 0 picks a free one.")] = 8000,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="0.0.0.0 lets in colleagues who have the whole address.")
    ] = "127.0.0.1",
    photos: Photos = None,
    no_boxes: NoBoxes = False,
    backbone: Weights = None,
    jobs: Jobs = None,
    device: Device = "cpu",
) -> None:
    """Serve a web page that labels and explains photos."""
    from PIL import Image

    from fieldmark.core.threads import thread_limit
    from fieldmark.photos.photo import Photo
    from fieldmark.web.app import create_app
    from fieldmark.web.server import run_server

    with running(jobs, None, device) as options, thread_limit(1):
        recognizer = open_model(model, options | {"verbose": False}, backbone, not no_boxes, photos)
        app = create_app(recognizer, host)
        if app.state.token:
            show.tell("Anyone who has the whole address below can use the model and see its training photos.")
        show.missing_photos(recognizer.predictor_.examples.has_photos)
        # This loads the compiled loops before the first visitor.
        recognizer.explain(Photo(Image.radial_gradient("L"), (0, 0, 1, 1), relative=True))
        run_server(app, host, port)
