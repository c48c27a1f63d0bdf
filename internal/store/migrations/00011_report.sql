-- A report reads what happened in a span, and why. An item's own cause lasts only until its next change.

-- +goose Up
ALTER TABLE item_changes ADD COLUMN cause TEXT NOT NULL DEFAULT '';
UPDATE item_changes SET cause = i.cause FROM items i
WHERE i.cause != '' AND item_changes.id = (SELECT max(id) FROM item_changes c WHERE c.item = i.id);

CREATE INDEX item_changes_by_time ON item_changes (at, item);
