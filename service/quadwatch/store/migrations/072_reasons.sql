-- Why findings opened nothing: for each series, step and hour, the first and last time and the latest reason.
CREATE TABLE reasons (
    id INTEGER PRIMARY KEY, device TEXT NOT NULL, hour INTEGER NOT NULL, attribute TEXT NOT NULL, kind TEXT NOT NULL,
    step TEXT NOT NULL, first REAL NOT NULL, last REAL NOT NULL, detail TEXT NOT NULL,
    UNIQUE (device, hour, attribute, kind, step)
);
