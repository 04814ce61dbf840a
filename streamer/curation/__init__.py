"""People's corrections, what they teach, and the views and questions through which people find what to correct."""
