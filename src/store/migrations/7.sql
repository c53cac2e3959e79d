-- This only adds tables, as the one before it does.

-- How each case of a run ended, without its trials. An older run gets its row when that is first needed.
CREATE TABLE run_outcomes (
    run TEXT PRIMARY KEY,
    document TEXT NOT NULL
);
