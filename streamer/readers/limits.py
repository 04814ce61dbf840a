"""Bounds on one record, well above real use, so that no file can exhaust memory."""

MAX_TEXT = 5_000_000  # characters in a document's text
MAX_RECORD = 32_000_000  # characters in a line or record, which may spell one character with six
MAX_MENTIONS = 200_000
MAX_MENTION = 10_000  # characters
MAX_ID = 2_000
MAX_UNPACK_RATIO = 500
FREE_UNPACK = 64 * 2**20  # bytes that any compressed file may unpack to, whatever its ratio


class UnpackLimitError(OSError):
    """An OSError, so that it ends reading as any other failure of the file does."""


def too_long() -> str:
    return f"the record has more than {MAX_RECORD:,} characters; split it"


def check_unpacked(unpacked: int, packed: int) -> None:
    if unpacked > max(FREE_UNPACK, MAX_UNPACK_RATIO * packed):
        raise UnpackLimitError(
            f"the file unpacks to more than {MAX_UNPACK_RATIO} times its size; "
            "if that is right, save it without compression"
        )
