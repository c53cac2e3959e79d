-- At most one row: the newest check, if that was of a library. Storing any run empties the table.
CREATE TABLE latest_library (
    -- The ids of its runs, as a JSON array.
    runs TEXT NOT NULL,
    -- The library without its runs.
    document TEXT NOT NULL
);
