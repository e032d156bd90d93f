"""The Edit menu and the table of landmarks."""
