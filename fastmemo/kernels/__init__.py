"""Compiled loops on plain arrays. Nothing here validates its input or checks an index."""
