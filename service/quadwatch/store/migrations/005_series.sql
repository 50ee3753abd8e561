-- The devices that the gateway knows, as of the last checkpoint. `shape` is a checksum of a device's attributes and
-- their numbers, so that those are written only when they change.
CREATE TABLE known_devices (
    name TEXT PRIMARY KEY, id INTEGER NOT NULL, zone TEXT NOT NULL, first_seen REAL NOT NULL, last_seen REAL NOT NULL,
    messages INTEGER NOT NULL, is_ready INTEGER NOT NULL, shape INTEGER NOT NULL
) WITHOUT ROWID;

-- `number` is the series' index in the numeric bank and in the history, or NULL while it has given no number.
CREATE TABLE known_attributes (
    device TEXT NOT NULL, attribute TEXT NOT NULL, is_command INTEGER NOT NULL, number INTEGER,
    PRIMARY KEY (device, attribute, is_command)
) WITHOUT ROWID;
CREATE INDEX known_attributes_by_number ON known_attributes (number) WHERE number IS NOT NULL;

-- Apart from the names, because these change at every checkpoint.
CREATE TABLE series_times (
    number INTEGER PRIMARY KEY, first REAL NOT NULL, last REAL NOT NULL, is_learning INTEGER NOT NULL
);

CREATE VIEW series AS
    SELECT device, zone, attribute, is_command, number,
        coalesce(first, first_seen) AS first, coalesce(last, last_seen) AS last,
        coalesce(is_learning, NOT is_ready) AS is_learning
    FROM known_attributes JOIN known_devices ON name = device LEFT JOIN series_times USING (number);
