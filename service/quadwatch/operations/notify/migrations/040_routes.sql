-- Each condition that has been announced, with the revision of its latest news. NULL stands for all that `announced` had.
ALTER TABLE notices ADD COLUMN told BLOB;

-- For each open incident that a route has taken: who has heard of it, and what is still to be done. `due` is the next step's time.
CREATE TABLE pagings (incident TEXT PRIMARY KEY, due REAL, body BLOB NOT NULL) WITHOUT ROWID;
CREATE INDEX pagings_by_due ON pagings (due);

-- What waits for each route's next digest.
CREATE TABLE digest_entries (
    id INTEGER PRIMARY KEY, route TEXT NOT NULL, incident TEXT NOT NULL, time REAL NOT NULL, headline TEXT NOT NULL,
    UNIQUE (route, incident)
);

-- Who was told what, and when. `outbox` is the message's id while it waits there.
CREATE TABLE tellings (
    id INTEGER PRIMARY KEY, incident TEXT NOT NULL, time REAL NOT NULL, receiver TEXT NOT NULL, why TEXT NOT NULL,
    route TEXT, detail TEXT NOT NULL, outbox INTEGER, result TEXT NOT NULL, settled_at REAL
);
CREATE INDEX tellings_by_incident ON tellings (incident, id);
CREATE INDEX tellings_by_outbox ON tellings (outbox) WHERE outbox IS NOT NULL;
