"""Where documents come from. Each source resumes from a position that was committed with its batch."""
