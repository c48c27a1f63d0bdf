-- A run can need several things of a person, of which its verdict names only one.

-- +goose Up
ALTER TABLE decisions ADD COLUMN needs TEXT NOT NULL DEFAULT '';
UPDATE decisions
SET needs = json_array(json_object('intent', intent, 'what', reason, 'next', next))
WHERE id IN (SELECT decision FROM runs) AND intent != 'noop' AND gate = '' AND rule NOT IN ('feedback-held', 'awaiting-publish');
