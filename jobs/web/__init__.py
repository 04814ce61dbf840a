"""The HTTP API, its guards, and the pages."""
