"""One set of labelled boxes, written as each tool exports it. A set is a list of (file name, label, box)."""

import json

WIDTH, HEIGHT = 80, 64


def put(folder, name, content):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return folder / name


def shares(box, scale=1):
    return [scale * side / whole for side, whole in zip(box, (WIDTH, HEIGHT) * 2, strict=True)]


def classes(items):
    return sorted({label for _, label, _ in items})


def table(folder, items):
    rows = [f"{name},{label},{x},{y},{x + w},{y + h}" for name, label, (x, y, w, h) in items]
    return put(folder, "labels.csv", "\n".join(["filename,class,xmin,ymin,xmax,ymax", *rows]))


def coco(folder, items):
    images = [{"id": n, "file_name": item[0], "width": WIDTH, "height": HEIGHT} for n, item in enumerate(items)]
    marks = [{"image_id": n, "category_id": label, "bbox": box} for n, (_, label, box) in enumerate(items)]
    categories = [{"id": label, "name": label} for label in classes(items)]
    return put(folder, "annotations/all.json", {"images": images, "annotations": marks, "categories": categories})


def yolo(folder, items):
    for name, label, (x, y, w, h) in items:
        numbers = [classes(items).index(label), *shares((x + w / 2, y + h / 2, w, h))]
        put(folder, f"labels/{name[:-4]}.txt", " ".join(map(str, numbers)))
    return put(folder, "data.yaml", f"names: [{', '.join(classes(items))}]")


def voc(folder, items):
    for name, label, (x, y, w, h) in items:
        box = f"<xmin>{x + 1}</xmin><ymin>{y + 1}</ymin><xmax>{x + w}</xmax><ymax>{y + h}</ymax>"
        thing = f"<object><name>{label}</name><bndbox>{box}</bndbox></object>"
        file = put(
            folder, f"Annotations/{name[:-4]}.xml", f"<annotation><filename>{name}</filename>{thing}</annotation>"
        )
    return file


def cvat(folder, items):
    images = (
        f'<image name="{name}" width="{WIDTH}" height="{HEIGHT}">'
        f'<box label="{label}" xtl="{x}" ytl="{y}" xbr="{x + w}" ybr="{y + h}"/></image>'
        for name, label, (x, y, w, h) in items
    )
    return put(folder, "annotations.xml", f"<annotations>{''.join(images)}</annotations>")


def label_studio(folder, items):
    tasks = [
        {"data": {"image": f"/data/upload/1/0a1b2c3d-{name}"}, "annotations": [{"result": [{"value": value}]}]}
        for name, label, box in items
        for sides in [dict(zip(("x", "y", "width", "height"), shares(box, 100), strict=True))]
        for value in [sides | {"rectanglelabels": [label]}]
    ]
    return put(folder, "project.json", tasks)


def camtrap_dp(folder, items):
    media = [f"{n},d,2024-05-01T10:{n:02}:00+02:00,images/{item[0]},image/png" for n, item in enumerate(items)]
    seen = [
        f"d,{n},animal,{label},human,{','.join(map(str, shares(box)))},,," for n, (_, label, box) in enumerate(items)
    ]
    header = "deploymentID,mediaID,observationType,scientificName,classificationMethod,bboxX,bboxY,bboxWidth,bboxHeight"
    put(folder, "deployments.csv", "deploymentID,locationName\nd,river")
    put(folder, "media.csv", "\n".join(["mediaID,deploymentID,timestamp,filePath,fileMediatype", *media]))
    put(folder, "observations.csv", "\n".join([header + ",eventID,eventStart,eventEnd", *seen]))
    resources = [{"name": name, "path": f"{name}.csv"} for name in ("deployments", "media", "observations")]
    return put(folder, "datapackage.json", {"resources": resources})


def roboflow(folder, items):
    rows = [[name, *(str(int(label == each)) for each in classes(items))] for name, label, _ in items]
    return put(folder, "_classes.csv", "\n".join(map(", ".join, [["filename", *classes(items)], *rows])))


WITH_BOXES = [table, coco, yolo, voc, cvat, label_studio, camtrap_dp]
