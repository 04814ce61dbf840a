"""The background KB: its table, its indexes, and the changes laid over them."""
