"""The BILBO panel."""
