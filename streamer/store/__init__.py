"""The workspace on disk. The database is the truth; one writer changes it, and anyone may read it."""
