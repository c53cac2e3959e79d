-- What a reviewer wrote about a case of a run. It has no say in the verdict.
CREATE TABLE notes (
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    case_id TEXT NOT NULL,
    note TEXT NOT NULL,
    PRIMARY KEY (run, case_id)
) WITHOUT ROWID;
