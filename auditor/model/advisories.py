"""Advisory ids, however they are spelled."""

import re

_GAP = r"[-_ ]?"
_WORD = r"[23456789cfghjmpqrvwx]{4}"
ANY_SPELLING = re.compile(
    rf"(?i)CVE{_GAP}\d{{4}}{_GAP}\d{{4,}}|PYSEC{_GAP}\d{{4}}{_GAP}\d+|GHSA(?:{_GAP}{_WORD}){{3}}"
)


def plain_id(spelled: str) -> str:
    """The same for every spelling of one id."""
    return re.sub(r"[-_ ]", "", spelled).upper()
