"""Keeping credentials out of messages, which end up in reports and logs."""

import os
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus, unquote

from qassay.errors import BackendError, QassayError

_PATTERNS = re.compile(
    r"(?<=://)(?:[^/\s:@]*:(?!\d+/)\S+|[^/\s]+)(?=@)"  # The user and password of an address.
    r"|\beyJ[\w-]+\.[\w-]+\.[\w-]*"  # A bearer token.
    r"|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"
)
_LABELLED = re.compile(
    r"""( [?&;] [\w.-]* (?:token|key|secret|passw(?:or)?d|pwd|signature|sig|credentials?|auth) = )
        [^\s&#'"<>)]+
      | ( \b (?:authorization|x-api-key|x-auth-token|x-amz-security-token)
          (?: \\?['"]? \s* [:=] | \\?['"], ) \s* (?:b?\\?['"])? )
        (?: (?:aws4-[\w-]+|digest) (?: ,? \s+ \w+ = (?: "[^"]*" | [^\s,'"]+ ) )+
          | (?: (?:bearer|basic|token|api-?key|negotiate|ntlm|oauth) \s+ )? [^\s,'"\\]+ )
      | ( \b bearer \s+ ) (?=[\w.~+/=-]*\d) [\w.~+/=-]{8,}""",
    re.IGNORECASE | re.VERBOSE,
)
_CREDENTIAL_NAME = re.compile(
    r"(?:TOKEN|SECRET|PASSWORD|PASSWD|APIKEY|CREDENTIAL|_(?:KEY|KEY_ID|PASS|AUTH|AUTH_STRING))$",
    re.IGNORECASE,
)
_PASSWORD_IN_ADDRESS = re.compile(r"://[^/\s:@]*:(\S+)@")
_SHORTEST_CREDENTIAL = 6  # A shorter value, such as 1 or false, is a setting.
_MAX_LENGTH = 600


def without_secrets(text: str, secrets: Iterable[str | None] = ()) -> str:
    """Return `text` without `secrets`, the environment's credentials, or what looks like one.

    Examples:
        >>> without_secrets("GET /jobs?api_key=abc&page=2 with Authorization: Basic dTpw failed")
        'GET /jobs?api_key=***&page=2 with Authorization: *** failed'
    """
    # By words, since a message may quote a secret with its stray line end escaped.
    words = [word for secret in secrets for word in (secret or "").split()]
    for secret in sorted({*words, *_in_the_environment()}, key=len, reverse=True):
        text = text.replace(secret, "***")
    text = _PATTERNS.sub("***", text)
    return _LABELLED.sub(lambda found: f"{found[found.lastindex or 0]}***", text)


def scrubbed(text: object, secrets: Iterable[str | None]) -> str:
    """Return a vendor's message on one line, without `secrets` or anything that looks like one.

    Examples:
        >>> scrubbed("key hunter2 refused by https://me:pw@proxy", ["hunter2", None])
        'key *** refused by https://***@proxy'
    """
    return " ".join(without_secrets(str(text), secrets).split())[:_MAX_LENGTH]


def explained(error: Exception) -> QassayError:
    """Return `error` if it is written for the user, and otherwise one that names it safely."""
    if isinstance(error, QassayError):
        return error
    return BackendError(f"Unexpected {type(error).__name__}: {scrubbed(error, ())}")


def _in_the_environment() -> Iterator[str]:
    """Yield each credential in the environment, in each spelling that a message may give it."""
    for name, value in os.environ.copy().items():
        found = _PASSWORD_IN_ADDRESS.findall(value)
        if _CREDENTIAL_NAME.search(name):
            found += [value.strip(), *value.split()]
        for secret in found:
            if len(secret) >= _SHORTEST_CREDENTIAL:
                raw = os.fsencode(secret)
                yield from (secret, repr(secret)[1:-1], unquote(secret))
                yield from (quote(raw), quote_plus(raw))
