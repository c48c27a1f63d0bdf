-- +goose Up
-- Every tick compares all runs' versions, and a run's row is wide.
CREATE INDEX runs_versions ON runs (key, version, items_version);
