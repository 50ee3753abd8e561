-- Every event that changed the pipeline, as JSON. `receipt` identifies a QoS 1 delivery.
CREATE TABLE log (position INTEGER PRIMARY KEY, time REAL NOT NULL, receipt INTEGER NOT NULL, event BLOB NOT NULL);

CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- The pipeline's state at the log position in the fact `checkpoint`.
CREATE TABLE state (
    part TEXT NOT NULL, piece INTEGER NOT NULL, stamp TEXT NOT NULL, checksum INTEGER NOT NULL, data BLOB NOT NULL,
    UNIQUE (part, piece)
);

CREATE TABLE decoder_memory (key TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;

-- Numeric readings up to the checkpoint, in chunks of a few series each, for charts and training.
CREATE TABLE history (shard INTEGER NOT NULL, first REAL NOT NULL, last REAL NOT NULL, readings BLOB NOT NULL);
CREATE INDEX history_by_shard ON history (shard, last);

CREATE TABLE rejections (id INTEGER PRIMARY KEY, reason TEXT NOT NULL, body BLOB NOT NULL);
CREATE INDEX rejections_by_reason ON rejections (reason, id);

-- The latest revision of each incident.
CREATE TABLE incidents (
    id TEXT PRIMARY KEY, revision INTEGER NOT NULL, status TEXT NOT NULL, risk TEXT NOT NULL, kind TEXT NOT NULL,
    zone TEXT NOT NULL, starts_at REAL NOT NULL, updated_at REAL NOT NULL, body BLOB NOT NULL
);
CREATE INDEX incidents_by_time ON incidents (updated_at);

-- What is still to be delivered. An alert's key holds its id and revision.
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT, channel TEXT NOT NULL, key TEXT, topic TEXT NOT NULL, payload BLOB NOT NULL,
    retain INTEGER NOT NULL, UNIQUE (channel, key, topic)
);
CREATE INDEX outbox_by_channel ON outbox (channel, id);

-- Every training run. Only promoted ones keep their artifact.
CREATE TABLE models (
    number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, job TEXT NOT NULL, time REAL NOT NULL, cause TEXT NOT NULL,
    outcome TEXT NOT NULL, reason TEXT NOT NULL, figures TEXT NOT NULL, artifact BLOB NOT NULL
);
