"""What this computer remembers about data sets, in the user's data directory."""
