-- +goose Up

-- Empty for a dispatch of the local runner.
ALTER TABLE dispatches ADD COLUMN task_queue TEXT NOT NULL DEFAULT '';
