-- Every shot that a device gave for one pub of a job: the job's blocks in order, then its readout calibration.
CREATE TABLE bits (
    job    TEXT NOT NULL REFERENCES jobs,
    pub    INTEGER NOT NULL,
    packed BLOB NOT NULL,
    PRIMARY KEY (job, pub)
);

-- The blocks that served a run on a device, whoever bought them.
CREATE TABLE block_reads (
    run   TEXT NOT NULL REFERENCES runs,
    block INTEGER NOT NULL REFERENCES blocks ON DELETE CASCADE,
    PRIMARY KEY (run, block)
) WITHOUT ROWID;
CREATE INDEX block_reads_by_block ON block_reads (block);

-- Format 1 did not twirl by default. What its runs buy, also once resumed, serves those that leave it to qkhw.
ALTER TABLE runs ADD COLUMN predates_twirling INTEGER NOT NULL DEFAULT 0;
UPDATE runs SET predates_twirling = 1
WHERE (kind = 'run' AND json_type(spec, '$.group') IS NULL)
   OR id IN (SELECT run FROM blocks WHERE json_type(circuit, '$.twirled') IS NULL);

-- Every earlier block ran a routed circuit and then its inverse. That is now written out as a program.
UPDATE blocks SET
    circuit = json_object(
        'program', json_object(
            'sections', json_array(
                json_object('circuit', json_extract(circuit, '$.template.routed'),
                            'inverted', json('false'), 'open_ended', json('true')),
                json_object('circuit', json_extract(circuit, '$.template.routed'),
                            'inverted', json('true'), 'open_ended', json('true'))),
            'shape', json_extract(circuit, '$.template.shape'),
            'summary', 'lone ones',
            'label', 'overlap',
            'map_qubits', json_array()),
        'tiles', json_extract(circuit, '$.tiles'),
        'fold', json_extract(circuit, '$.fold'),
        'twirled', json(iif(json_extract(circuit, '$.twirled'), 'true', 'false')));

-- The jobs that a local backend ran for a purchase, which serve the next purchase of the very same shots.
-- A release that lays jobs out in another way has to empty this table.
CREATE TABLE purchases (
    key  TEXT PRIMARY KEY,
    jobs TEXT NOT NULL  -- the executions of each, by tag
);
DROP INDEX jobs_by_seed;
