-- A simulated run gets the jobs that it would on an empty store. Where the cache would have spared a real
-- device some of that work, this is what its share would have cost instead.
CREATE TABLE discounts (
    job        TEXT NOT NULL REFERENCES jobs,
    run        TEXT NOT NULL REFERENCES runs,
    executions INTEGER NOT NULL,
    seconds    REAL NOT NULL,
    PRIMARY KEY (run, job)
);

CREATE INDEX jobs_by_seed ON jobs (seed);
