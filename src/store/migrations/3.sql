CREATE TABLE mutations (
    sequence INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    started_at INTEGER NOT NULL,
    pack TEXT NOT NULL,
    document TEXT NOT NULL
);
CREATE INDEX mutations_by_pack ON mutations (pack);
