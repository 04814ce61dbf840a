"""The teaching queue on a workspace: its lessons, the passages that it offers, and the labels that its answers give."""
