import pytest

from streamer.readers import InputFile, ReadOptions, read_documents


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    """Write a file and give its path. It lasts for the whole run, so that Hypothesis may use it."""
    folder = tmp_path_factory.mktemp("inputs")

    def write(content, name="input"):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def read(write):
    """The documents and bad records of a file with this content."""

    def read(content, name="input", **options):
        return list(read_documents(InputFile(write(content, name), name), ReadOptions(**options)))

    return read
