"""Why a call over the network failed, in plain words.

An error's own text is never quoted: it may repeat a header, and so a token, or what the other side sent.
"""

import errno
import socket
import ssl
from collections.abc import Iterator

_BROKEN = "the connection was closed before an answer came"
_NO_ROUTE = "there is no route to it"
_BY_NUMBER: dict[int | None, str] = {
    errno.ECONNREFUSED: "the connection was refused",
    errno.EHOSTUNREACH: _NO_ROUTE,
    errno.ENETUNREACH: _NO_ROUTE,
    errno.EADDRNOTAVAIL: _NO_ROUTE,
}


def cause_of(error: BaseException) -> str:
    """A clause without a full stop, such as "the connection was refused"."""
    for each in _chain(error):
        if isinstance(each, ssl.SSLCertVerificationError):
            why = getattr(each, "verify_message", "").rstrip(".")
            return "its certificate is not trusted" + (f": {why}" if why else "")
        if isinstance(each, ssl.SSLError) and not isinstance(each, ssl.SSLWantReadError):
            return "no secure connection could be made"
        if isinstance(each, socket.gaierror):
            return "its host name was not found"
        if isinstance(each, OSError) and each.errno in _BY_NUMBER:
            return _BY_NUMBER[each.errno]
        if isinstance(each, ConnectionError):
            return _BROKEN
        # Each HTTP library has timeouts of its own, which share no base class.
        if "Timeout" in type(each).__name__:
            return "it took too long"
    return "no valid reply came"


def _chain(error: BaseException) -> Iterator[BaseException]:
    """The error and those that led to it, innermost first, since that one is the most exact."""
    found = [error]
    while (earlier := found[-1].__cause__ or found[-1].__context__) and earlier not in found:
        found.append(earlier)
    return reversed(found)
