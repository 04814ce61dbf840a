"""What users run: the command line and the drivers behind it."""
