-- A cause is a code beside the words. The sentences below are those that format 2 stored in its place.

-- +goose Up
ALTER TABLE items ADD COLUMN cause TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN obstacle_cause TEXT NOT NULL DEFAULT '';
ALTER TABLE dispatches ADD COLUMN stuck_cause TEXT NOT NULL DEFAULT '';

UPDATE items SET cause = CASE
    WHEN status = 'ignored' AND reason GLOB 'repeats item *' THEN 'repeat'
    WHEN status = 'ignored' AND reason = 'it is run once more first' THEN 'rerun'
    WHEN status = 'ignored' AND reason = 'the thread is resolved, but reviewloop did that before this was written' THEN 'after_our_resolve'
    WHEN status = 'ignored' AND reason GLOB 'the model says that it asks for nothing: *' THEN 'model'
    WHEN status = 'held' AND reason GLOB 'the filter * failed: *' THEN 'filter_failed'
    ELSE ''
END
WHERE status IN ('ignored', 'held');

CREATE TEMP TABLE outages AS
WITH stored (words) AS (SELECT obstacle FROM runs UNION SELECT stuck FROM dispatches UNION SELECT message FROM episodes WHERE cause GLOB 'workers: *'),
     reasons (words, reason) AS (SELECT words, substr(words, length('dispatch is waiting, since ') + 1) FROM stored WHERE words GLOB 'dispatch is waiting, since *')
SELECT words, CASE
    WHEN reason GLOB 'the policy names no Temporal server*' THEN 'no_server'
    WHEN reason GLOB 'the files for TLS *' THEN 'tls'
    WHEN reason GLOB 'no worker serves the task queue *' THEN 'no_worker:' || substr(reason, 33, instr(reason, '; start ') - 33)
    WHEN reason GLOB 'a worker cannot work on *' THEN 'unfit_worker:' || substr(reason, 25, instr(reason, '; mend ') - 25)
    WHEN reason GLOB 'Temporal at * has no namespace *; create it*' THEN 'no_namespace:' || substr(reason, instr(reason, ' namespace ') + 11, instr(reason, '; create ') - instr(reason, ' namespace ') - 11)
    WHEN reason GLOB 'Temporal at * refuses access; *' THEN 'refused:' || substr(reason, 13, instr(reason, ' refuses ') - 13)
    ELSE 'unreachable:' || substr(reason, 13, instr(reason, ' cannot ') - 13)
END AS code FROM reasons;

UPDATE runs SET obstacle_cause = code FROM outages WHERE words = obstacle;
UPDATE dispatches SET stuck_cause = code FROM outages WHERE words = stuck;
UPDATE OR IGNORE episodes SET cause = 'workers: ' || code FROM outages WHERE words = message AND cause GLOB 'workers: *';
DROP TABLE outages;
