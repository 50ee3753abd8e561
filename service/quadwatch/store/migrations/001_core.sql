-- Every event that changed the pipeline, in chunks of JSON Lines. `position` counts events up to the chunk's last.
-- Chunks up to the fact `packed` are compressed; those up to the fact `trimmed` have lost their messages.
CREATE TABLE log (position INTEGER PRIMARY KEY, first REAL NOT NULL, last REAL NOT NULL, events BLOB NOT NULL);

-- The latest QoS 1 deliveries, a row for each commit. `total` counts them from the start of the broker's session.
CREATE TABLE deliveries (total INTEGER PRIMARY KEY, receipts BLOB NOT NULL);

-- The days, counted from 1970, on which a live gateway heard messages. Age is measured in these.
CREATE TABLE live_days (day INTEGER PRIMARY KEY);

CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- The file state-<position> holds the pipeline's state. History up to `history_end` belongs with it.
CREATE TABLE checkpoints (position INTEGER PRIMARY KEY, history_end INTEGER NOT NULL);

CREATE TABLE decoder_memory (key TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;

-- Numeric readings up to the checkpoint, in chunks of a few series each, for charts and training.
CREATE TABLE history (
    id INTEGER PRIMARY KEY AUTOINCREMENT, shard INTEGER NOT NULL, first REAL NOT NULL, last REAL NOT NULL,
    readings BLOB NOT NULL
);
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
