-- The last day's admissions. They are numbered, so a limit is one look-up and never a count.
CREATE TABLE slack_admissions (
    number INTEGER NOT NULL UNIQUE,
    author TEXT NOT NULL,
    authors_number INTEGER NOT NULL,
    created_at REAL NOT NULL,
    UNIQUE (author, authors_number)
) STRICT;

-- Threads of the last week, without anybody's words. `heard_at` is the latest remark, edit or
-- deletion that made no job. Messages up to `erased_at` were forgotten on an operator's order.
CREATE TABLE slack_threads (
    lane TEXT PRIMARY KEY,
    asked_at REAL NOT NULL DEFAULT 0,
    heard_at REAL NOT NULL DEFAULT 0,
    erased_at REAL NOT NULL DEFAULT 0,
    desk TEXT NOT NULL DEFAULT ''  -- the identity of the desk that its latest turn used
) STRICT;

-- Progress reactions that may be showing. A row outlives its job until the reaction is removed.
CREATE TABLE slack_reactions (
    job_key TEXT PRIMARY KEY,
    channel TEXT NOT NULL,
    ts TEXT NOT NULL,
    created_at REAL NOT NULL
) STRICT;
