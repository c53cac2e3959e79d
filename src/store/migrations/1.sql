-- Times are milliseconds since 1970. Each `document` is JSON, and comes last in its row so that
-- listing never has to read past it.

CREATE TABLE runs (
    sequence INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    started_at INTEGER NOT NULL,
    skill TEXT NOT NULL,
    pack TEXT NOT NULL,
    -- A digest of the pack's files and settings, on the runs that decide whether it may be deployed.
    decides TEXT,
    -- The run as `history` lists it.
    heading TEXT NOT NULL,
    document TEXT NOT NULL
);
CREATE INDEX runs_by_pack ON runs (pack);
CREATE INDEX runs_by_skill ON runs (skill);
CREATE INDEX runs_by_decides ON runs (decides) WHERE decides IS NOT NULL;

CREATE TABLE evidence (
    sequence INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    -- A digest of all that could change the trial. Null if it is not to be reused.
    key TEXT,
    started_at INTEGER NOT NULL,
    pack TEXT NOT NULL,
    case_id TEXT NOT NULL,
    harness TEXT NOT NULL,
    duration_ms INTEGER NOT NULL,
    cost_usd REAL,
    document TEXT NOT NULL
);
CREATE INDEX evidence_by_key ON evidence (key) WHERE key IS NOT NULL;
CREATE INDEX evidence_by_pack ON evidence (pack, harness);

CREATE TABLE run_evidence (
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    evidence TEXT NOT NULL,
    PRIMARY KEY (run, evidence)
) WITHOUT ROWID;

CREATE TABLE grades (
    key TEXT PRIMARY KEY,
    evidence TEXT NOT NULL,
    document TEXT NOT NULL
);

CREATE TABLE comparisons (
    sequence INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    -- The run of its last arm.
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    document TEXT NOT NULL
);
CREATE INDEX comparisons_by_run ON comparisons (run);
