-- When each incident first fired at each risk. Its trouble may have begun much earlier.
CREATE TABLE announcements (
    number INTEGER PRIMARY KEY, incident TEXT NOT NULL, risk TEXT NOT NULL, time REAL NOT NULL, UNIQUE (incident, risk)
);
