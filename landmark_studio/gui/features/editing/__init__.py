"""Editing by keys and menus, and the table of the current instance's landmarks."""
