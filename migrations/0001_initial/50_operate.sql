-- Questions that were refused or got no answer. They are rare, so the index stays small.
CREATE INDEX jobs_failed ON jobs (ended_at, kind, reason) WHERE state = 'failed';

-- Finished jobs, counted by the hour in which they arrived, so that no chart reads the jobs.
-- `seconds` is the upper bound of their answer time's bucket.
CREATE TABLE tallies (
    hour INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    seconds REAL NOT NULL,
    jobs INTEGER NOT NULL,
    seconds_sum REAL NOT NULL,
    PRIMARY KEY (hour, outcome, seconds)
) STRICT;

-- How far each table has been counted, and how many of its rows lie up to there.
CREATE TABLE tally_marks (
    name TEXT PRIMARY KEY,
    up_to INTEGER NOT NULL,
    total INTEGER NOT NULL
) STRICT;

-- Jobs that were unfinished when the count passed them.
CREATE TABLE untallied (
    job_id INTEGER NOT NULL UNIQUE REFERENCES jobs (id) ON DELETE CASCADE
) STRICT;
