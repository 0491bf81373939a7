-- Times are seconds since 1970 by the database's clock. Money is estimated US dollars.

CREATE TABLE migrations (
    version INTEGER NOT NULL UNIQUE,
    applied_at REAL NOT NULL
) STRICT;

CREATE TABLE facts (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;

-- The inbox.
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    lane TEXT NOT NULL,
    author TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('queued', 'running', 'completed', 'failed', 'aborted')),
    reason TEXT NOT NULL DEFAULT '',
    attempts INTEGER NOT NULL DEFAULT 0,
    step INTEGER NOT NULL DEFAULT 0,
    lease TEXT,
    lease_until REAL,
    not_before REAL NOT NULL,
    waiting_since REAL,
    created_at REAL NOT NULL,
    ended_at REAL,
    text TEXT NOT NULL,
    payload TEXT NOT NULL,
    reply TEXT NOT NULL DEFAULT '',
    CHECK ((state = 'running') = (lease IS NOT NULL)),
    CHECK ((state IN ('queued', 'running')) = (ended_at IS NULL))
) STRICT;
CREATE INDEX jobs_by_lane ON jobs (lane, ended_at, id);
CREATE INDEX jobs_open ON jobs (kind, id) WHERE ended_at IS NULL;
CREATE UNIQUE INDEX jobs_running ON jobs (lane) WHERE lease IS NOT NULL;

-- Transcripts. Rows are only ever added.
CREATE TABLE entries (
    id INTEGER PRIMARY KEY,
    job_id INTEGER NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    conversation TEXT NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('Message', 'Turn', 'ToolResult', 'Cut')),
    created_at REAL NOT NULL,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX entries_by_job ON entries (job_id);

-- The intent to run a keyed or once tool, and how that ended.
CREATE TABLE effects (
    id INTEGER PRIMARY KEY,
    job_id INTEGER NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    key TEXT NOT NULL,
    name TEXT NOT NULL,
    policy TEXT NOT NULL CHECK (policy IN ('keyed', 'once')),
    state TEXT NOT NULL CHECK (state IN ('started', 'done', 'failed', 'unknown', 'dismissed')),
    created_at REAL NOT NULL,
    UNIQUE (job_id, key)
) STRICT;
CREATE INDEX effects_unknown ON effects (id) WHERE state = 'unknown';

CREATE TABLE steps (
    effect_id INTEGER NOT NULL REFERENCES effects (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (effect_id, name)
) STRICT;

-- The ledger of model calls. `usd` is the reserved worst case until the usage is known.
CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    job_id INTEGER NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    model TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('reserved', 'billed', 'unbilled', 'unknown')),
    reason TEXT NOT NULL DEFAULT '',
    usd REAL NOT NULL,
    caps TEXT NOT NULL DEFAULT '[]', -- the names of those that it counts against, as JSON
    input_tokens INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0,
    cache_read_tokens INTEGER NOT NULL DEFAULT 0,
    cache_write_tokens INTEGER NOT NULL DEFAULT 0,
    created_at REAL NOT NULL,
    ended_at REAL
) STRICT;
CREATE INDEX calls_by_job ON calls (job_id);

-- What each cap has used on each UTC day, reservations included.
CREATE TABLE spend (
    cap TEXT NOT NULL,
    day INTEGER NOT NULL,
    usd REAL NOT NULL,
    cap_usd REAL NOT NULL,
    PRIMARY KEY (cap, day)
) STRICT;

-- The outbox. `not_before` is when to send a ready row, or to look for an unknown one.
CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY,
    job_id INTEGER NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    part TEXT NOT NULL,
    resend INTEGER NOT NULL DEFAULT 0,
    resend_of INTEGER,
    marker TEXT NOT NULL,
    destination TEXT NOT NULL,
    lane TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN (
        'ready', 'delivering', 'done', 'failed', 'withheld', 'unknown', 'dismissed', 'resent'
    )),
    reason TEXT NOT NULL DEFAULT '',
    evidence TEXT NOT NULL DEFAULT '',
    reference TEXT NOT NULL DEFAULT '',
    tries INTEGER NOT NULL DEFAULT 0,
    looks INTEGER NOT NULL DEFAULT 0,
    lease TEXT,
    lease_until REAL,
    not_before REAL,
    held_since REAL,
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL,
    address TEXT NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (job_id, part, resend),
    CHECK (state <> 'delivering' OR lease IS NOT NULL),
    CHECK (state NOT IN ('ready', 'delivering') OR not_before IS NOT NULL),
    CHECK (state IN ('ready', 'delivering', 'unknown') OR not_before IS NULL)
) STRICT;
CREATE INDEX deliveries_by_state ON deliveries (state, id);
CREATE INDEX deliveries_open ON deliveries (lane, id) WHERE not_before IS NOT NULL;

-- Recurring work that runs on one node at a time.
CREATE TABLE duties (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    runs INTEGER NOT NULL DEFAULT 0,
    lease TEXT,
    lease_until REAL,
    not_before REAL NOT NULL
) STRICT;

-- What operators decided.
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY,
    subject TEXT NOT NULL,
    action TEXT NOT NULL,
    operator TEXT NOT NULL,
    created_at REAL NOT NULL
) STRICT;
CREATE INDEX decisions_by_subject ON decisions (subject);
