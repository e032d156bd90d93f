"""Following renamed files."""
