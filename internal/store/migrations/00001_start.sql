-- Times are Unix milliseconds, and 0 for none.

-- +goose Up
CREATE TABLE runs (
    key           INTEGER PRIMARY KEY AUTOINCREMENT,
    node_id       TEXT    NOT NULL UNIQUE,
    repo          TEXT    NOT NULL COLLATE NOCASE,
    number        INTEGER NOT NULL,
    -- Rises with every change to the run or its parts, so that readers can cache it.
    version       INTEGER NOT NULL DEFAULT 0,
    -- Rises only with changes to its items, which are the bulk.
    items_version INTEGER NOT NULL DEFAULT 0,
    read_at       INTEGER NOT NULL DEFAULT 0,
    decision      INTEGER NOT NULL DEFAULT 0,
    pr            TEXT    NOT NULL,
    tracking      TEXT    NOT NULL,
    viewer        TEXT    NOT NULL,
    ticket        TEXT    NOT NULL,
    task_type     TEXT    NOT NULL,
    worktree      TEXT    NOT NULL,
    session       TEXT    NOT NULL,
    more_to_take  INTEGER NOT NULL,
    pause_reason  TEXT    NOT NULL,
    pause_until   INTEGER NOT NULL,
    obstacle      TEXT    NOT NULL,
    retry_at      INTEGER NOT NULL,
    standing      TEXT    NOT NULL,
    episode       TEXT    NOT NULL,
    has_files     INTEGER NOT NULL,
    failed_output TEXT    NOT NULL
) STRICT;
CREATE INDEX runs_by_name ON runs (repo, number);

-- A name that a run had before its repository was renamed.
CREATE TABLE former_names (
    repo   TEXT    NOT NULL COLLATE NOCASE,
    number INTEGER NOT NULL,
    run    INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    PRIMARY KEY (repo, number)
) STRICT;

CREATE TABLE items (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    run          INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    key          TEXT    NOT NULL,
    status       TEXT    NOT NULL,
    reason       TEXT    NOT NULL,
    source       TEXT    NOT NULL,
    source_id    TEXT    NOT NULL,
    url          TEXT    NOT NULL,
    author       TEXT    NOT NULL,
    bot          INTEGER NOT NULL,
    can_write    INTEGER NOT NULL,
    answers      TEXT    NOT NULL,
    path         TEXT    NOT NULL,
    start_line   INTEGER NOT NULL,
    line         INTEGER NOT NULL,
    severity     TEXT    NOT NULL,
    notice       TEXT    NOT NULL,
    oversize     TEXT    NOT NULL,
    fingerprint  TEXT    NOT NULL,
    thread_id    TEXT    NOT NULL,
    thread_root  TEXT    NOT NULL,
    outdated     INTEGER NOT NULL,
    resolved     INTEGER NOT NULL,
    minimized    INTEGER NOT NULL,
    deleted      INTEGER NOT NULL,
    published_at INTEGER NOT NULL,
    revision     TEXT    NOT NULL,
    version      INTEGER NOT NULL,
    written_at   INTEGER NOT NULL,
    seen_at      INTEGER NOT NULL,
    commit_id    TEXT    NOT NULL,
    attempts     INTEGER NOT NULL,
    retry_at     INTEGER NOT NULL,
    hold         TEXT    NOT NULL,
    label        TEXT    NOT NULL,
    verdict      TEXT    NOT NULL,
    note         TEXT    NOT NULL,
    announced    TEXT    NOT NULL,
    body         TEXT    NOT NULL,
    diff_hunk    TEXT    NOT NULL,
    UNIQUE (run, key)
) STRICT;
CREATE INDEX items_by_status ON items (run, status);

CREATE TABLE item_changes (
    id       INTEGER PRIMARY KEY,
    item     INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    at       INTEGER NOT NULL,
    revision TEXT    NOT NULL,
    status   TEXT    NOT NULL,
    reason   TEXT    NOT NULL
) STRICT;
CREATE INDEX item_changes_by_item ON item_changes (item);

CREATE TABLE decisions (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    run    INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    at     INTEGER NOT NULL,
    intent TEXT    NOT NULL,
    rule   TEXT    NOT NULL,
    reason TEXT    NOT NULL,
    gate   TEXT    NOT NULL,
    until  INTEGER NOT NULL,
    next   TEXT    NOT NULL,
    digest TEXT    NOT NULL,
    record TEXT    NOT NULL
) STRICT;
CREATE INDEX decisions_by_run ON decisions (run);

CREATE TABLE dispatches (
    seq           INTEGER PRIMARY KEY AUTOINCREMENT,
    run           INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    id            TEXT    NOT NULL UNIQUE,
    ordered       INTEGER NOT NULL,
    personal      INTEGER NOT NULL,
    intent        TEXT    NOT NULL,
    batch         TEXT    NOT NULL,
    worktree      TEXT    NOT NULL,
    github_access INTEGER NOT NULL,
    started_at    INTEGER NOT NULL,
    stage         TEXT    NOT NULL,
    job           TEXT    NOT NULL,
    replays       INTEGER NOT NULL,
    base          TEXT    NOT NULL,
    commit_id     TEXT    NOT NULL,
    released      INTEGER NOT NULL,
    cancel        TEXT    NOT NULL,
    stuck         TEXT    NOT NULL,
    stuck_since   INTEGER NOT NULL,
    outcome       TEXT    NOT NULL,
    reason        TEXT    NOT NULL,
    settled_at    INTEGER NOT NULL,
    cost_usd      REAL    NOT NULL,
    result        TEXT    NOT NULL
) STRICT;
CREATE INDEX dispatches_by_run ON dispatches (run);
CREATE INDEX dispatches_by_start ON dispatches (started_at);
-- The last line of defence against two agents on one run.
CREATE UNIQUE INDEX one_unsettled_dispatch ON dispatches (run) WHERE stage != 'settled';

CREATE TABLE sync_events (
    id      INTEGER PRIMARY KEY,
    run     INTEGER REFERENCES runs ON DELETE CASCADE,
    at      INTEGER NOT NULL,
    failed  INTEGER NOT NULL,
    summary TEXT    NOT NULL
) STRICT;
CREATE INDEX sync_events_by_run ON sync_events (run);

-- An alert has a row per sink, deleted on delivery. A write to GitHub keeps its row, as the record of our replies.
CREATE TABLE outbox (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    lane       TEXT    NOT NULL,
    run        INTEGER REFERENCES runs ON DELETE CASCADE,
    payload    TEXT    NOT NULL,
    created_at INTEGER NOT NULL,
    attempts   INTEGER NOT NULL DEFAULT 0,
    retry_at   INTEGER NOT NULL DEFAULT 0,
    error      TEXT    NOT NULL DEFAULT '',
    done       INTEGER NOT NULL DEFAULT 0,
    source_id  TEXT    NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX outbox_waiting ON outbox (lane) WHERE done = 0;
CREATE INDEX outbox_by_run ON outbox (run) WHERE run IS NOT NULL;

-- Conditions of the whole operator that were alerted and still hold.
CREATE TABLE episodes (
    cause   TEXT PRIMARY KEY,
    since   INTEGER NOT NULL,
    message TEXT    NOT NULL
) STRICT;

CREATE TABLE memory (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT, WITHOUT ROWID;
