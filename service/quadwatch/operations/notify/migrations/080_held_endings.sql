-- The end of an alert, for a receiver that joins alerts, while another gateway still sees the trouble.
CREATE TABLE held_endings (
    fingerprint TEXT NOT NULL, queue TEXT NOT NULL, risk TEXT NOT NULL, payload BLOB NOT NULL, occasion BLOB NOT NULL,
    PRIMARY KEY (fingerprint, queue)
) WITHOUT ROWID;
