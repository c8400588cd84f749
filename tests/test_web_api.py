import csv
import io
import json
import mimetypes
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient
from PIL import Image

import fieldmark
from fieldmark.web import guard
from fieldmark.web.app import create_app

HOME = "http://127.0.0.1:8000"


@pytest.fixture(scope="module")
def client(model):
    with TestClient(create_app(fieldmark.load(model)), HOME) as client:
        yield client


def test_uploads_get_the_commands_rows_and_a_bad_one_stops_nothing(client, cli, model, shapes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"=1.png": (shapes / "test/a/0.png").read_bytes(), "2.jpg": b"text", "3.jpg": b"", "4.nef": b"raw"}
    files["鳥,5.png"] = (shapes / "test/c/1.png").read_bytes()
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    rows = client.post("/api/predict", files=[("photos", file) for file in files.items()]).json()
    assert [row["label"] for row in rows] == ["a", None, None, None, "c"]
    assert client.post("/api/csv", json=rows).text == "\ufeff" + cli("predict", model, *files).out
    assert next(csv.DictReader(io.StringIO(client.post("/api/csv", json=rows).text[1:])))["path"] == "'=1.png"


def test_many_clients_get_the_same_answers(client, model, shapes):
    paths = sorted(shapes.glob("*/*/*.png"))
    with ThreadPoolExecutor(8) as pool:
        rows = pool.map(lambda path: client.post("/api/predict", files={"photos": path.read_bytes()}).json()[0], paths)
    expected = fieldmark.load(model).predict_proba(paths).max(axis=1)
    assert [row["confidence"] for row in rows] == pytest.approx(expected, abs=1e-4)


def test_an_explanation_is_the_commands_with_no_path_of_this_machine(client, cli, model, shapes):
    photo = shapes / "test/b/0.png"
    reply = client.post("/api/explain", files={"photo": photo.read_bytes()}, data={"versus": "c"})
    why, expected = reply.json(), json.loads(cli("explain", model, photo, "--json", "--versus", "c").out)
    assert why["margin"] == pytest.approx(expected["margin"]) and why["size"] == [80, 64]
    assert [part["box"] for part in why["parts"]] == [part["box"] for part in expected["parts"]]
    assert str(shapes) not in reply.text
    assert Image.open(io.BytesIO(client.get(why["parts"][0]["examples"][0]["url"]).content)).size == (200, 200)
    assert {
        hit["label"] for hit in client.post("/api/similar", files={"photo": photo.read_bytes()}, data={"top": 5}).json()
    } == {"b"}
    for route in ("explain", "similar", "preview"):
        bad = client.post(f"/api/{route}", files={"photo": ("notes.jpg", b"text")})
        assert bad.status_code == 422 and bad.json()["detail"].startswith("notes.jpg cannot be used")


@pytest.mark.parametrize(
    "path", ["/api/examples/24", "/api/examples/-1", "/api/examples/0?region=5", "/static/%2e%2e/app.py", "/docs"]
)
def test_nothing_else_is_served(client, path):
    assert client.get(path).status_code == 404


def test_an_example_whose_file_was_swapped_is_not_served(model, shapes):
    recognizer = fieldmark.load(model)
    recognizer.predictor_.examples.names[0] = "b/0.png"
    assert TestClient(create_app(recognizer), HOME).get("/api/examples/0").status_code == 404


def test_other_sites_and_large_uploads_are_refused(client, model, monkeypatch):
    for host, status in {
        "localhost:9": 200,
        "[::1]:8000": 200,
        "example.org": 403,
        "127.0.0.1.example.org": 403,
    }.items():
        assert client.get("/api/model", headers={"Host": host}).status_code == status
    for origin, status in {HOME: 200, "http://example.org": 403, "http://127.0.0.1:9": 403, "null": 403}.items():
        assert client.post("/api/csv", json=[], headers={"Origin": origin}).status_code == status
    monkeypatch.setattr(guard, "MAX_UPLOAD", 1000)
    assert client.post("/api/predict", files={"photos": bytes(2000)}).status_code == 413
    assert client.post("/api/csv", content=iter([b"[", b"]"])).status_code == 411


def test_off_loopback_every_route_needs_the_token(model):
    app = create_app(fieldmark.load(model), "0.0.0.0")
    visitor, token, routes = TestClient(app, HOME), app.state.token, ("/", "/api/model", "/api/examples/0")
    assert {visitor.get(route, params={"token": wrong}).status_code for route in routes for wrong in ("", "é")} == {403}
    assert visitor.get("/api/model", headers={"Authorization": f"Bearer {token}"}).status_code == 200
    assert visitor.get(f"/?token={token}", headers={"Host": "example.org"}).status_code == 403
    assert visitor.get(f"/?token={token}").status_code == 200
    assert {visitor.get(route).status_code for route in routes} == {200}


def test_scripts_are_served_as_scripts_whatever_the_system_says(model):
    mimetypes.add_type("text/plain", ".js")
    reply = TestClient(create_app(fieldmark.load(model)), HOME).get("/static/page.js")
    assert reply.headers["content-type"].startswith("text/javascript")


def test_a_box_is_used_and_a_bad_one_or_another_models_request_is_refused(client, model, shapes):
    photo, box = shapes / "test/b/0.png", {"box": "10,5,60,50"}
    expected = fieldmark.load(model).explain(fieldmark.Photo(photo, (10, 5, 60, 50)))
    why = client.post("/api/explain", files={"photo": photo.read_bytes()}, data=box).json()
    assert (why["box"], why["size"]) == ([10, 5, 60, 50], [60, 50]) and why["margin"] == pytest.approx(expected.margin)
    for bad, words in (("1,2", "four numbers"), ("nan,0,1,1", "no area"), ("900,0,5,5", "outside")):
        reply = client.post("/api/similar", files={"photo": photo.read_bytes()}, data={"box": bad})
        assert reply.status_code == 422 and words in reply.json()["detail"]
    assert client.get("/api/examples/0", params={"model": "other"}).status_code == 409


def test_the_api_is_described(client):
    assert {"/api/predict", "/api/explain", "/api/similar"} <= client.get("/openapi.json").json()["paths"].keys()


def test_a_port_in_use_is_a_clear_error(cli, model):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert cli("serve", model, "--port", taken.getsockname()[1]).refused("--port")
