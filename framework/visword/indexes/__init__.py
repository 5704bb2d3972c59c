"""The index on disk, and what is asked of it."""
