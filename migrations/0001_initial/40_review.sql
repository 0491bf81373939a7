-- One row for each job of the reviewer. Paths and the model's findings are kept, never a diff.
CREATE TABLE reviews (
    job_id INTEGER NOT NULL UNIQUE REFERENCES jobs (id) ON DELETE CASCADE,
    repo TEXT NOT NULL,
    number INTEGER NOT NULL,
    state TEXT NOT NULL DEFAULT 'open' CHECK (state IN (
        'open', 'completed', 'incomplete', 'unknown', 'failed', 'skipped'
    )),
    reason TEXT NOT NULL DEFAULT '',
    needs_a_person INTEGER NOT NULL DEFAULT 0,
    -- The snapshot, once the job has read the pull request.
    snapshot TEXT NOT NULL DEFAULT '',
    base TEXT NOT NULL DEFAULT '',
    head TEXT NOT NULL DEFAULT '',
    policy TEXT NOT NULL DEFAULT '',
    branch TEXT NOT NULL DEFAULT '',
    link TEXT NOT NULL DEFAULT '',
    -- JSON: the report, and the address of its post. The post's body is the job's reply.
    report TEXT,
    address TEXT
) STRICT;
CREATE INDEX reviews_by_pull ON reviews (repo, number, job_id);
CREATE INDEX reviews_for_a_person ON reviews (job_id) WHERE needs_a_person = 1;

-- Outlives retention, so that a review that left no marker on GitHub is not paid for again.
CREATE TABLE spent_snapshots (
    snapshot TEXT PRIMARY KEY
) STRICT;
