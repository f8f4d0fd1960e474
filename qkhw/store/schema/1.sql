-- What may be spent. A run from the command line has an account of its own; clones of an estimator share one.
CREATE TABLE accounts (
    id   TEXT PRIMARY KEY,
    cap  REAL,
    unit TEXT CHECK (unit IN ('seconds', 'executions'))
);

CREATE TABLE runs (
    id       TEXT PRIMARY KEY,
    kind     TEXT NOT NULL,
    account  TEXT NOT NULL REFERENCES accounts,
    state    TEXT NOT NULL CHECK (state IN ('queued', 'running', 'paused', 'done', 'failed', 'cancelled')),
    spec     TEXT NOT NULL,
    created  REAL NOT NULL,
    message  TEXT NOT NULL DEFAULT '',
    attempts INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX runs_by_account ON runs (account);

-- A run's inputs, finished steps and results.
CREATE TABLE artifacts (
    run   TEXT NOT NULL REFERENCES runs,
    name  TEXT NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (run, name)
);

-- 'sending' means that the job may have reached the backend: look for its tag before sending it again.
CREATE TABLE jobs (
    tag        TEXT PRIMARY KEY,
    backend    TEXT NOT NULL,
    paid       INTEGER NOT NULL,
    state      TEXT NOT NULL CHECK (state IN ('planned', 'sending', 'sent', 'done', 'failed')),
    shots      INTEGER NOT NULL,
    seed       INTEGER NOT NULL,
    round      TEXT,
    estimate   REAL NOT NULL,             -- device seconds, by the device's timing
    time_limit REAL NOT NULL,             -- held against the cap until the bill is known
    remote_ids TEXT NOT NULL DEFAULT '[]',
    abandoned  INTEGER NOT NULL DEFAULT 0,
    times_run  REAL NOT NULL DEFAULT 1,   -- shots run over shots ordered: above 1 after a duplicate
    billed     REAL,
    reason     TEXT NOT NULL DEFAULT '',
    ended      REAL
);
CREATE INDEX jobs_by_state ON jobs (backend, state);

-- Each run's part in a job.
CREATE TABLE shares (
    job        TEXT NOT NULL REFERENCES jobs,
    run        TEXT NOT NULL REFERENCES runs,
    stage      TEXT NOT NULL,
    executions INTEGER NOT NULL,
    fraction   REAL NOT NULL,
    PRIMARY KEY (run, job, stage)
);
CREATE INDEX shares_by_job ON shares (job);

-- One circuit's rows in one job. The layout is written when the job is planned, the counts when it ends.
CREATE TABLE blocks (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    job     TEXT NOT NULL REFERENCES jobs,
    run     TEXT NOT NULL REFERENCES runs,
    series  TEXT NOT NULL,
    entries INTEGER NOT NULL,
    circuit TEXT NOT NULL,
    layout  BLOB NOT NULL
);
CREATE INDEX blocks_by_job ON blocks (job);

CREATE TABLE counts (
    block  INTEGER PRIMARY KEY REFERENCES blocks ON DELETE CASCADE,
    arrays BLOB NOT NULL
);

-- Which blocks hold an input on the left of an entry, so that a read touches no others.
CREATE TABLE block_inputs (
    input INTEGER NOT NULL,
    block INTEGER NOT NULL,
    PRIMARY KEY (input, block)
) WITHOUT ROWID;

CREATE TABLE bad_tiles (
    backend     TEXT NOT NULL,
    calibration TEXT NOT NULL,
    qubits      TEXT NOT NULL,
    PRIMARY KEY (backend, calibration, qubits)
);

CREATE TABLE cache_hits (
    run     TEXT NOT NULL REFERENCES runs,
    request TEXT NOT NULL,
    entries INTEGER NOT NULL,
    PRIMARY KEY (run, request)
);
