-- An open danger is listed before every other page.
UPDATE incident_search SET urgency = 3
WHERE urgency = 2 AND instr(kinds, char(10) || 'alarm' || char(10)) AND instr(categories, 'safety');

-- The timeline now reads acknowledgements from the journal, which keeps each of them.
INSERT INTO journal SELECT NULL, incident, '', time, author, 'acknowledged', '' FROM acknowledgements ORDER BY time;
