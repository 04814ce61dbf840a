"""Ray: thin actors around the stages, and starting or joining a cluster."""
