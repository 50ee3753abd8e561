-- Whoever was let in before there were roles could do everything, and still can.
ALTER TABLE credentials ADD COLUMN role TEXT NOT NULL DEFAULT 'admin';
