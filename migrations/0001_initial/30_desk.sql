-- Where requests come from: services that are mirrored (`is_live`), and imported files.
CREATE TABLE request_sources (
    name TEXT PRIMARY KEY,
    is_live INTEGER NOT NULL,
    succeeded_at REAL,
    error TEXT NOT NULL DEFAULT '',
    retry_at REAL NOT NULL DEFAULT 0,
    coverage TEXT NOT NULL DEFAULT '',
    has_more INTEGER NOT NULL DEFAULT 0,
    bookmark TEXT,
    step INTEGER NOT NULL DEFAULT 0,
    sweep INTEGER NOT NULL DEFAULT 0,
    added INTEGER NOT NULL DEFAULT 0,
    updated INTEGER NOT NULL DEFAULT 0,
    removed INTEGER NOT NULL DEFAULT 0
) STRICT;

-- An id outlives its request, so that a draft never comes to belong to another one, and
-- so that no refresh or import brings an erased request back.
CREATE TABLE request_ids (
    item_id TEXT PRIMARY KEY,
    source TEXT NOT NULL,
    key TEXT NOT NULL,
    is_erased INTEGER NOT NULL DEFAULT 0,
    UNIQUE (key, source)
) STRICT;

-- What is filtered and sorted by, folded and kept narrow. Readers see the rows that are `born` in
-- the current generation or before, and have not `died` by then. An import prepares the next one.
CREATE TABLE requests (
    number INTEGER PRIMARY KEY,
    born INTEGER NOT NULL,
    died INTEGER,
    is_open INTEGER NOT NULL,
    status TEXT NOT NULL,
    assignee TEXT NOT NULL,
    labels TEXT NOT NULL,
    priority TEXT NOT NULL,
    created_at REAL,
    organisation TEXT NOT NULL,
    requester TEXT NOT NULL,
    urgency INTEGER NOT NULL,
    updated_at REAL,
    closed_at REAL,
    waiting_since REAL,
    digest TEXT NOT NULL,
    item_id TEXT NOT NULL,
    source TEXT NOT NULL,
    sweep INTEGER NOT NULL
) STRICT;
CREATE INDEX requests_by_id ON requests (item_id);
CREATE INDEX requests_by_creation ON requests (created_at);
CREATE INDEX requests_by_update ON requests (updated_at);
CREATE INDEX requests_by_wait ON requests (waiting_since);
CREATE INDEX requests_by_urgency ON requests (urgency);

-- Each request whole, as JSON.
CREATE TABLE request_documents (
    number INTEGER PRIMARY KEY REFERENCES requests (number) ON DELETE CASCADE,
    document TEXT NOT NULL
) STRICT;

-- Running counts, in this generation and in the next, so that statistics scan no request.
CREATE TABLE request_tallies (
    facet TEXT NOT NULL,
    folded TEXT NOT NULL,
    shown TEXT NOT NULL,
    total INTEGER NOT NULL,
    unsolved INTEGER NOT NULL,
    next_total INTEGER NOT NULL,
    next_unsolved INTEGER NOT NULL,
    PRIMARY KEY (facet, folded)
) STRICT;

-- One row for each version. `request_digest` is the request as it was then.
CREATE TABLE drafts (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    item_id TEXT NOT NULL REFERENCES request_ids (item_id),
    version INTEGER NOT NULL,
    request_digest TEXT NOT NULL,
    created_at REAL NOT NULL,
    body_md TEXT NOT NULL,
    UNIQUE (item_id, version)
) STRICT;

-- The one account of `assistant desk serve`.
CREATE TABLE desk_owner (
    slot INTEGER NOT NULL UNIQUE CHECK (slot = 1),
    account TEXT NOT NULL,
    is_active INTEGER NOT NULL,
    has_right INTEGER NOT NULL
) STRICT;
