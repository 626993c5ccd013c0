"""The catalog's tables. A change here needs a new format version and a migration."""

FORMAT_VERSION = 1

TABLES = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;

CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,          -- a file's absolute path, or a LangChain Document's source
    is_file INTEGER NOT NULL,
    stamp TEXT NOT NULL,         -- size, times and reading options: the same stamp, the same file
    digest TEXT NOT NULL,        -- of the bytes and the reading options
    options TEXT NOT NULL,       -- JSON: how the file was read
    problem TEXT,                -- why the file could not be read when last tried
    UNIQUE (name, is_file)
);

CREATE TABLE documents (
    id INTEGER PRIMARY KEY,
    source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    document_id TEXT NOT NULL,
    position INTEGER NOT NULL,   -- its order in the source
    digest BLOB NOT NULL,
    title TEXT NOT NULL,
    fields TEXT NOT NULL,        -- JSON
    layout TEXT NOT NULL,        -- JSON: page starts and headings
    text TEXT NOT NULL,
    UNIQUE (source, document_id)
);

-- The fields once more, laid out for filters. A list has a row for each item.
CREATE TABLE field_values (
    name TEXT NOT NULL,
    kind TEXT NOT NULL,          -- text, number, boolean, date or missing
    value NOT NULL,
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    PRIMARY KEY (name, kind, value, document)
) WITHOUT ROWID;
CREATE INDEX field_values_by_document ON field_values (document);

-- Ids are never used twice, so an index that is behind cannot point at the wrong chunk.
CREATE TABLE chunks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    added INTEGER NOT NULL,      -- the generation that added it
    embedded INTEGER,            -- the generation that gave it a vector
    digest BLOB NOT NULL,        -- of what is embedded, less the file's name
    start INTEGER NOT NULL,
    end INTEGER NOT NULL,
    page INTEGER,
    context TEXT NOT NULL,
    text TEXT NOT NULL,
    is_listing INTEGER NOT NULL
);
CREATE INDEX listing_chunks ON chunks (id) WHERE is_listing;
CREATE INDEX chunks_by_document ON chunks (document);
CREATE INDEX chunks_by_added ON chunks (added);
CREATE INDEX chunks_by_embedded ON chunks (embedded);
CREATE INDEX chunks_by_digest ON chunks (digest);

CREATE TABLE vectors (
    digest BLOB NOT NULL,
    model TEXT NOT NULL,         -- name@revision
    vector BLOB NOT NULL,        -- float32, of length 1
    UNIQUE (digest, model)
);

-- What the indexes have yet to forget, and whose vectors may no longer be needed.
CREATE TABLE removed_chunks (id INTEGER PRIMARY KEY, generation INTEGER NOT NULL, digest BLOB);
CREATE TRIGGER note_removed_chunk AFTER DELETE ON chunks BEGIN
    INSERT INTO removed_chunks SELECT old.id, value, old.digest FROM meta WHERE key = 'generation';
END;
"""
