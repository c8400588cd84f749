"""The tables of a project file. Boxes, paths, facts and entries are JSON."""

FORMAT = 2
TABLES = {
    # A photo, or a frame of a clip. Its own view is the upright one in which it was first seen.
    # old_time is when it was taken, as format 1 knew that; it helps to find the picture once its bytes have changed.
    "pictures": "id INTEGER PRIMARY KEY, old_time REAL",
    # Every hash by which a picture is known: of its pixels, and of the bytes of each file that held it. turn leads
    # from those pixels, as stored, to the picture's own view; it is NULL while that view has never been read.
    "hashes": "hash TEXT PRIMARY KEY, picture INTEGER NOT NULL REFERENCES pictures, turn INTEGER",
    # A place where a picture was seen, with what its source listed there. second is a frame's time within its clip.
    # stamp is empty once the path holds another picture. turn leads from the picture's own view to this file's.
    # version tells another program which rows have changed since it last looked.
    "files": """id INTEGER PRIMARY KEY, path TEXT NOT NULL, second REAL, stamp TEXT NOT NULL,
        picture INTEGER REFERENCES pictures, turn INTEGER NOT NULL, facts TEXT NOT NULL, entries TEXT NOT NULL,
        version INTEGER NOT NULL DEFAULT 0""",
    # A thing in a picture, with its box in pixels of the picture's own view; with none, the whole picture.
    # origin is 'given' by a source, 'found' by a model or 'drawn' by a person.
    "objects": """id INTEGER PRIMARY KEY AUTOINCREMENT, picture INTEGER NOT NULL REFERENCES pictures,
        box TEXT NOT NULL, origin TEXT NOT NULL DEFAULT 'given'""",
    # One thing that a person did. Undoing it only records when. Format 1 had no authors.
    "actions": "id INTEGER PRIMARY KEY, time TEXT NOT NULL, kind TEXT NOT NULL, undone TEXT, author TEXT",
    # Never changed or deleted. No label means skipped. guess is what the model said just before.
    "decisions": """id INTEGER PRIMARY KEY, action INTEGER NOT NULL REFERENCES actions,
        object INTEGER NOT NULL REFERENCES objects, label TEXT, guess TEXT""",
    # The decision that an area of a picture holds no objects but those that are labelled.
    "complete_areas": """id INTEGER PRIMARY KEY, action INTEGER NOT NULL REFERENCES actions,
        picture INTEGER NOT NULL REFERENCES pictures, box TEXT NOT NULL""",
    # Random samples, in the order drawn. One audit's rows share the last decision before it and the pile's size.
    "audits": """id INTEGER PRIMARY KEY, object INTEGER NOT NULL REFERENCES objects, after INTEGER NOT NULL,
        pile INTEGER NOT NULL""",
    "settings": "name TEXT PRIMARY KEY, value BLOB NOT NULL",
    # Can be computed again from the photos. A stale one serves until then.
    "vectors": "object INTEGER PRIMARY KEY REFERENCES objects, vector BLOB NOT NULL, stale INTEGER NOT NULL DEFAULT 0",
}
INDEXES = [
    "CREATE INDEX files_by_version ON files (version)",
    "CREATE INDEX audits_by_object ON audits (object)",
    "CREATE INDEX hashes_by_picture ON hashes (picture)",
    "CREATE INDEX objects_by_picture ON objects (picture)",
    "CREATE INDEX decisions_by_object ON decisions (object)",
    "CREATE INDEX decisions_by_action ON decisions (action)",
]
STATEMENTS = [*(f"CREATE TABLE {name} ({columns})" for name, columns in TABLES.items()), *INDEXES]
STANDING = "SELECT object, label, decisions.id FROM decisions JOIN actions ON actions.id = action WHERE undone IS NULL"
"""The decisions that have not been undone. Each object's last is the one that holds."""
