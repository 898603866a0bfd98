"""Keeping credentials out of messages, which end up in reports and logs."""

import re
from collections.abc import Iterable

_PATTERNS = re.compile(
    r"(?<=://)[^/\s@]+(?=@)"  # The user and password of a proxy's address.
    r"|\beyJ[\w-]+\.[\w-]+\.[\w-]*"  # A bearer token.
    r"|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"
)
_MAX_LENGTH = 600


def scrubbed(text: object, secrets: Iterable[str | None]) -> str:
    """Return a vendor's message on one line, without `secrets` or anything that looks like one.

    Examples:
        >>> scrubbed("key hunter2 refused by https://me:pw@proxy", ["hunter2", None])
        'key *** refused by https://***@proxy'
    """
    message = str(text)
    # By words, since a message may quote a secret with its stray line end escaped.
    words = [word for secret in secrets for word in (secret or "").split()]
    for secret in sorted(words, key=len, reverse=True):
        message = message.replace(secret, "***")
    return " ".join(_PATTERNS.sub("***", message).split())[:_MAX_LENGTH]
