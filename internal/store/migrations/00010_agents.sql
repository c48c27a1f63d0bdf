-- Sessions, pauses and dispatches belong to a named agent. Until now there was only the default one.

-- +goose Up
ALTER TABLE dispatches ADD COLUMN agent TEXT NOT NULL DEFAULT 'default';
ALTER TABLE dispatches ADD COLUMN agent_kind TEXT NOT NULL DEFAULT '';

ALTER TABLE runs ADD COLUMN sessions TEXT NOT NULL DEFAULT '';
UPDATE runs SET sessions = json_object('default', json_object('id', session)) WHERE session != '';

UPDATE memory SET key = 'pause.agent:default' WHERE key = 'pause.agent';
UPDATE episodes SET cause = 'agent limit: default' WHERE cause = 'agent limit';
