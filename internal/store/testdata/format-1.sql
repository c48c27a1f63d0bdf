BEGIN TRANSACTION;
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
INSERT INTO "dispatches" VALUES(1,1,'d1',0,1,'review_feedback_ready','[{"item":1,"revision":"d65f262c596ed44057616a058cfd1749"}]','',0,1772442000000,'settled','',0,'aaa','bbb',0,'','',0,'completed','',1772442000000,0.0,'{"commit":"bbb"}');
INSERT INTO "dispatches" VALUES(2,1,'d2',0,1,'review_feedback_ready','[{"item":2,"revision":"0b1c2ba8db5fc3c3cf4bac8ce06f4306"}]','',0,1772442000000,'awaiting','',0,'aaa','ccc',0,'','',0,'','',0,0.25,'{"commit":"ccc","report":{"items":[{"id":2,"outcome":"fixed","reply":"Closed."}]},"tokens":900,"cost_usd":0.25}');
CREATE TABLE episodes (
    cause   TEXT PRIMARY KEY,
    since   INTEGER NOT NULL,
    message TEXT    NOT NULL
) STRICT;
CREATE TABLE former_names (
    repo   TEXT    NOT NULL COLLATE NOCASE,
    number INTEGER NOT NULL,
    run    INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    PRIMARY KEY (repo, number)
) STRICT;
CREATE TABLE goose_db_version (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO "goose_db_version" VALUES(1,0,1,'2026-12-25 11:40:34');
INSERT INTO "goose_db_version" VALUES(2,1,1,'2026-12-25 11:40:34');
CREATE TABLE item_changes (
    id       INTEGER PRIMARY KEY,
    item     INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    at       INTEGER NOT NULL,
    revision TEXT    NOT NULL,
    status   TEXT    NOT NULL,
    reason   TEXT    NOT NULL
) STRICT;
INSERT INTO "item_changes" VALUES(1,1,1772442000000,'d65f262c596ed44057616a058cfd1749','new','waiting for a dispatch');
INSERT INTO "item_changes" VALUES(2,2,1772442000000,'0b1c2ba8db5fc3c3cf4bac8ce06f4306','held','held by the filter bots');
INSERT INTO "item_changes" VALUES(3,3,1772442000000,'a008e4df08edb7fbdac45264d1d7b13f','held','held by the filter bots');
INSERT INTO "item_changes" VALUES(4,1,1772442000000,'d65f262c596ed44057616a058cfd1749','queued','sent to the agent in dispatch d1');
INSERT INTO "item_changes" VALUES(5,1,1772442000000,'d65f262c596ed44057616a058cfd1749','addressed','fixed in bbb');
INSERT INTO "item_changes" VALUES(6,2,1772442000000,'0b1c2ba8db5fc3c3cf4bac8ce06f4306','new','approved by you');
INSERT INTO "item_changes" VALUES(7,2,1772442000000,'0b1c2ba8db5fc3c3cf4bac8ce06f4306','queued','sent to the agent in dispatch d2');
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
INSERT INTO "items" VALUES(1,1,'C11','addressed','fixed in bbb','inline','11','','reviewer',0,1,'','app.go',0,3,'','','','','T1','11',0,0,0,0,1772442000000,'d65f262c596ed44057616a058cfd1749',1,1772442000000,1772442000000,'bbb',0,0,'','','','','','Check  the error.

```go
  return err
```','');
INSERT INTO "items" VALUES(2,1,'C12','queued','sent to the agent in dispatch d2','inline','12','','cursor',1,0,'[{"login":"reviewer","can_write":true}]','app.go',0,3,'','','','','T1','11',0,0,0,0,1772442000000,'0b1c2ba8db5fc3c3cf4bac8ce06f4306',1,1772442000000,1772442000000,'',0,0,'','{"intent":"noop","confidence":0.5,"reason":"unsure"}','approved','With defer.','["escalate_guidance"]','Close the file.','');
INSERT INTO "items" VALUES(3,1,'check:aaa:unit','held','held by the filter bots','check','5','','checks',1,0,'','',0,0,'','','','','','',0,0,0,0,1772442000000,'a008e4df08edb7fbdac45264d1d7b13f',1,1772442000000,1772442000000,'',0,0,'','','','','','TestTotal failed.','');
CREATE TABLE memory (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT, WITHOUT ROWID;
INSERT INTO "memory" VALUES('pause.user','{"reason":"you paused it"}');
INSERT INTO "memory" VALUES('totals','{"dispatches":{"completed":1},"cost_usd":0,"tokens":0,"fixes":[1,0,0,0,0,0,0,0,0],"fix_seconds":0}');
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
INSERT INTO "outbox" VALUES(1,'github',1,'{"kind":"reply","thread_id":"T1","thread_root":"11","body":"Fixed.\n\u003c!-- reviewloop:a1 --\u003e","marker":"\u003c!-- reviewloop:a1 --\u003e"}',1772442000000,0,0,'',0,'');
INSERT INTO "outbox" VALUES(2,'stdout',NULL,'{"time":"2026-03-02T09:00:00Z","run":"acme/api#1","title":"PAY-7 Retry","url":"https://example.com/acme/api/pull/1","intent":"escalate_guidance","message":"1 item held","items":[{"id":2,"author":"cursor[bot]","place":"app.go:3","text":"Close the file.","reason":"held by the filter bots"}]}',1772442000000,0,0,'',0,'');
INSERT INTO "outbox" VALUES(3,'slack',NULL,'{"time":"2026-03-02T09:00:00Z","run":"acme/api#1","title":"PAY-7 Retry","url":"https://example.com/acme/api/pull/1","intent":"escalate_guidance","message":"1 item held","items":[{"id":2,"author":"cursor[bot]","place":"app.go:3","text":"Close the file.","reason":"held by the filter bots"}]}',1772442000000,0,0,'',0,'');
INSERT INTO "outbox" VALUES(4,'command',NULL,'{"time":"2026-03-02T09:00:00Z","run":"acme/api#1","title":"PAY-7 Retry","url":"https://example.com/acme/api/pull/1","intent":"escalate_guidance","message":"1 item held","items":[{"id":2,"author":"cursor[bot]","place":"app.go:3","text":"Close the file.","reason":"held by the filter bots"}]}',1772442000000,0,0,'',0,'');
CREATE TABLE runs (
    key           INTEGER PRIMARY KEY AUTOINCREMENT,
    node_id       TEXT    NOT NULL UNIQUE,
    repo          TEXT    NOT NULL COLLATE NOCASE,
    number        INTEGER NOT NULL,
    version       INTEGER NOT NULL DEFAULT 0,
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
INSERT INTO "runs" VALUES(1,'PR1','acme/api',1,4,4,1772442000000,0,'{"node_id":"PR1","repo":"acme/api","number":1,"title":"PAY-7 Retry","url":"https://example.com/acme/api/pull/1","author":{"login":"me"},"open":true,"labels":["api"],"branch":"retry","head":"aaa","head_repo":"acme/api","head_clone_url":"https://example.com/acme/api.git","base":"main","base_clone_url":"https://example.com/acme/api.git","mergeable":"mergeable","updated_at":"2026-03-02T09:00:00Z"}','discovered','me','','','','session-1',0,'',0,'',0,'{"head":"aaa","since":"2026-03-02T09:00:00Z","read_at":"2026-03-02T09:00:00Z","checks":[{"name":"unit","id":"5","state":"failing","job":5,"detailed":true}]}','',0,'');
CREATE TABLE sync_events (
    id      INTEGER PRIMARY KEY,
    run     INTEGER REFERENCES runs ON DELETE CASCADE,
    at      INTEGER NOT NULL,
    failed  INTEGER NOT NULL,
    summary TEXT    NOT NULL
) STRICT;
INSERT INTO "sync_events" VALUES(1,1,1772442000000,0,'2 added');
CREATE INDEX runs_by_name ON runs (repo, number);
CREATE INDEX items_by_status ON items (run, status);
CREATE INDEX item_changes_by_item ON item_changes (item);
CREATE INDEX decisions_by_run ON decisions (run);
CREATE INDEX dispatches_by_run ON dispatches (run);
CREATE INDEX dispatches_by_start ON dispatches (started_at);
CREATE UNIQUE INDEX one_unsettled_dispatch ON dispatches (run) WHERE stage != 'settled';
CREATE INDEX sync_events_by_run ON sync_events (run);
CREATE INDEX outbox_waiting ON outbox (lane) WHERE done = 0;
CREATE INDEX outbox_by_run ON outbox (run) WHERE run IS NOT NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('goose_db_version',2);
INSERT INTO "sqlite_sequence" VALUES('runs',1);
INSERT INTO "sqlite_sequence" VALUES('items',3);
INSERT INTO "sqlite_sequence" VALUES('dispatches',2);
INSERT INTO "sqlite_sequence" VALUES('outbox',4);
COMMIT;
