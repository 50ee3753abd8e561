-- What each packed chunk of the log holds: the span of its rows' own times, a Bloom filter of its devices, and whether
-- it has anything but traffic. Chunks before the first that is listed here have not been indexed yet.
CREATE TABLE log_index (
    position INTEGER PRIMARY KEY, earliest REAL, latest REAL, has_decisions INTEGER NOT NULL, devices BLOB NOT NULL
);
CREATE INDEX log_index_of_decisions ON log_index (position) WHERE has_decisions;

-- What the trimmed part of the log said of devices and series: the latest claim of each kind.
CREATE TABLE trimmed_claims (id INTEGER PRIMARY KEY, kind BLOB NOT NULL UNIQUE, time REAL NOT NULL, claim BLOB NOT NULL);
