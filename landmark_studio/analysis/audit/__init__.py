"""Finding wrong labels, from the data set alone. `run.audit_stages` is the way in."""
