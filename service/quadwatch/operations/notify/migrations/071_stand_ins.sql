-- A page is owed to someone until its receiver has taken it, or it has been passed on to another.
ALTER TABLE tellings ADD COLUMN owed INTEGER NOT NULL DEFAULT 0;
CREATE INDEX tellings_owed ON tellings (receiver) WHERE owed;
