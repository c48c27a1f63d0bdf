-- +goose Up
ALTER TABLE runs ADD COLUMN remarks TEXT NOT NULL DEFAULT '';
ALTER TABLE items ADD COLUMN stance TEXT NOT NULL DEFAULT '';
ALTER TABLE items ADD COLUMN dismissed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE items ADD COLUMN blocking INTEGER NOT NULL DEFAULT 0;
ALTER TABLE items ADD COLUMN reopens INTEGER NOT NULL DEFAULT 0;
ALTER TABLE items ADD COLUMN past TEXT NOT NULL DEFAULT '';

-- The user was told that such a comment goes to the agent only if they approve it, so it goes on waiting for that.
UPDATE items SET reopens = 1, hold = reason, cause = '' WHERE cause = 'after_our_resolve';
UPDATE items SET cause = 'lost' WHERE status = 'held' AND hold GLOB 'its fix, *, is no longer on the pull request';
