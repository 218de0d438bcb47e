"""The ways in which people save a text file, for property tests."""

from hypothesis import settings
from hypothesis import strategies as st

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")


def ways(encodings=(*UNICODE, "cp1252")):
    """Functions from text to its bytes."""

    def way(encoding, end, last):
        return lambda text: (text.rstrip("\n") + last).replace("\n", end).encode(encoding)

    return st.builds(
        way, st.sampled_from(encodings), st.sampled_from(["\n", "\r\n", "\r"]), st.sampled_from(["", "\n"])
    )
