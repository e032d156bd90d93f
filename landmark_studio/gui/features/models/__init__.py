"""The Model menu."""
