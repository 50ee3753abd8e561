"""Who hears of an incident, and when: silences, routes, receivers and the record of what was sent."""
