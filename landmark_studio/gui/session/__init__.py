"""The state of one open data set. Widgets listen to it, and never to each other.

`session.Session` lists the parts.
"""
