"""Phrases that messages in all layers share."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def readable(name: str) -> str:
    """A name from a file, with any bytes that are not UTF-8 spelled out."""
    return name if name.isascii() else name.encode("utf-8", "backslashreplace").decode()
