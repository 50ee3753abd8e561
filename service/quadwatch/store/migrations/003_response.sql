-- One verdict for each incident and author. The latest that is not revoked stands.
CREATE TABLE verdicts (
    number INTEGER PRIMARY KEY AUTOINCREMENT, incident TEXT NOT NULL, author TEXT NOT NULL, is_true INTEGER NOT NULL,
    revoked INTEGER NOT NULL DEFAULT 0, body BLOB NOT NULL, UNIQUE (incident, author)
);
CREATE VIEW standing_verdicts AS
    SELECT * FROM verdicts WHERE number IN (SELECT max(number) FROM verdicts WHERE NOT revoked GROUP BY incident);

-- Each hash covers its entry and the hash before it. The fact `audit_head` holds the last number and hash.
CREATE TABLE audit (
    number INTEGER PRIMARY KEY, time TEXT NOT NULL, kind TEXT NOT NULL, author TEXT NOT NULL, detail TEXT NOT NULL,
    hash TEXT NOT NULL
);

-- The latest labels that were held back from learning.
CREATE TABLE held_labels (number INTEGER PRIMARY KEY, zone TEXT NOT NULL, principal TEXT NOT NULL, body BLOB NOT NULL);

-- Logins that are disabled at the broker, or about to be.
CREATE TABLE blocks (login TEXT PRIMARY KEY, body BLOB NOT NULL) WITHOUT ROWID;
