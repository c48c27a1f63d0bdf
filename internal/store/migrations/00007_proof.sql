-- +goose Up
ALTER TABLE dispatches ADD COLUMN proof TEXT NOT NULL DEFAULT '';
