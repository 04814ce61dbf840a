"""The failures that a user can mend. The command line prints them without a traceback."""


class StreamerError(Exception):
    """An expected failure whose message names the cause (exit status 1)."""


class StaleRevision(StreamerError):
    """The workspace changed after the work that was to be committed had read it."""


class Conflict(StreamerError):
    """Someone else changed what a correction concerns. Nothing was changed: look again, and decide again."""


class InputError(StreamerError):
    """Bad usage, a bad setting, or input of which nothing is usable (exit status 2)."""


class NotFound(InputError):
    """The workspace has nothing under that id."""
