-- +goose Up
ALTER TABLE runs ADD COLUMN orders TEXT NOT NULL DEFAULT '';

-- A pull request is read again only when it changes, and that change may be the first order. Those from before now are a backlog.
UPDATE runs SET orders = json_object('since', strftime('%Y-%m-%dT%H:%M:%fZ', 'now')) WHERE tracking IN ('discovered', 'tracked') AND pr ->> 'open';
