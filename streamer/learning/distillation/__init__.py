"""Trains a small tagger, the student, to give the tags of a larger one on unlabelled text."""
