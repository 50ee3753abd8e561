-- Operators' notes on an incident, and changes of its owner. `cause` lets them follow the trouble to a later incident.
CREATE TABLE journal (
    number INTEGER PRIMARY KEY, incident TEXT NOT NULL, cause TEXT NOT NULL, time REAL NOT NULL, author TEXT NOT NULL,
    kind TEXT NOT NULL, text TEXT NOT NULL
);
CREATE INDEX journal_by_incident ON journal (incident);
CREATE INDEX journal_by_cause ON journal (cause);

-- From now on a row is the latest rejection of a topic for a reason, and counts those before it.
ALTER TABLE rejections ADD COLUMN topic TEXT NOT NULL DEFAULT '';
ALTER TABLE rejections ADD COLUMN count INTEGER NOT NULL DEFAULT 1;
UPDATE rejections SET topic = json_extract(CAST(body AS TEXT), '$.topic');
CREATE INDEX rejections_by_topic ON rejections (reason, topic);

-- A label is `held`, `released` by the verdict on the incident `released_by`, or `revoked`.
ALTER TABLE held_labels ADD COLUMN state TEXT NOT NULL DEFAULT 'held';
ALTER TABLE held_labels ADD COLUMN released_by TEXT;
CREATE INDEX held_labels_by_principal ON held_labels (principal, number);

CREATE INDEX audit_of_models ON audit (number) WHERE kind = 'model';
