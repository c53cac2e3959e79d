-- A run's cases in order, a row each, so that a large run is never one text. Older runs have theirs in `document`.
CREATE TABLE tasks (
    sequence INTEGER PRIMARY KEY,
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    document TEXT NOT NULL
);
CREATE INDEX tasks_by_run ON tasks (run);

-- Finds each harness's newest run of a pack without reading the older ones.
DROP INDEX runs_by_decides;
CREATE INDEX runs_by_decides ON runs (decides, heading ->> 'harness') WHERE decides IS NOT NULL;
