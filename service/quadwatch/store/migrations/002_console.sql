-- What lets an operator in: a token, a browser's session or a log-in link. Only the secret's SHA-256 is kept.
CREATE TABLE credentials (
    digest BLOB PRIMARY KEY, kind TEXT NOT NULL, operator TEXT NOT NULL, created_at REAL NOT NULL, expires_at REAL
) WITHOUT ROWID;

CREATE TABLE silences (id TEXT PRIMARY KEY, ends_at REAL NOT NULL, body BLOB NOT NULL) WITHOUT ROWID;

-- Who took an incident on, and at which risk: a worse risk needs a new acknowledgement.
CREATE TABLE acknowledgements (
    incident TEXT PRIMARY KEY, risk TEXT NOT NULL, author TEXT NOT NULL, time REAL NOT NULL
) WITHOUT ROWID;

-- For each open incident, the last revision that went out as a notification, if any, and whether a later one waits
-- for a silence to end.
CREATE TABLE notices (incident TEXT PRIMARY KEY, announced BLOB, withheld INTEGER NOT NULL) WITHOUT ROWID;

CREATE INDEX incidents_by_status ON incidents (status, updated_at);
