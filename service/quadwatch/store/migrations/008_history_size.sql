-- The bytes that the history takes, with 50 for each chunk's row and index entry. Adding them up would read them all.
CREATE TABLE history_size (bytes INTEGER NOT NULL);
INSERT INTO history_size SELECT coalesce(sum(length(readings) + 50), 0) FROM history;

CREATE TRIGGER history_added AFTER INSERT ON history
    BEGIN UPDATE history_size SET bytes = bytes + length(new.readings) + 50; END;
CREATE TRIGGER history_deleted AFTER DELETE ON history
    BEGIN UPDATE history_size SET bytes = bytes - length(old.readings) - 50; END;
CREATE TRIGGER history_changed AFTER UPDATE OF readings ON history
    BEGIN UPDATE history_size SET bytes = bytes + length(new.readings) - length(old.readings); END;
