-- Ignoring an item and discarding work record what they change, so that they can be undone.

-- +goose Up
ALTER TABLE items ADD COLUMN prior TEXT NOT NULL DEFAULT '';
ALTER TABLE dispatches ADD COLUMN discard TEXT NOT NULL DEFAULT '';
ALTER TABLE dispatches ADD COLUMN restored INTEGER NOT NULL DEFAULT 0;
