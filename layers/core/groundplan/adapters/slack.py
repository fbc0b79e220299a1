"""Slack's Web API, and the signature on what Slack sends."""

from http.client import HTTPException
from typing import Any

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.signature import SignatureVerifier

from groundplan.adapters.network_errors import cause_of
from groundplan.adapters.webhooks import seconds_to_wait
from groundplan.domain.notifications.deliveries import Undelivered

_PASSING = ("internal_error", "fatal_error", "service_unavailable", "request_timeout", "team_added_to_org")
_RECONNECT = "Connect the app again with a new bot token."
_INVITE = "Check the channel or user id, and invite the app to the channel."
_ADVICE = {
    "channel_not_found": _INVITE,
    "not_in_channel": _INVITE,
    "invalid_auth": _RECONNECT,
    "token_revoked": _RECONNECT,
    "account_inactive": _RECONNECT,
    "missing_scope": "Install the app from the manifest.",
}


class Slack:
    def __init__(self, token: str, api_url: str | None = None) -> None:
        base = (api_url or WebClient.BASE_URL).rstrip("/") + "/"
        self._web = WebClient(token, base_url=base, timeout=10, retry_handlers=[])

    def call(self, method: str, **arguments: Any) -> dict[str, Any]:
        try:
            reply = self._web.api_call(method, json=arguments).data
        except SlackApiError as error:
            raise _refusal(error.response) from None
        except (SlackClientError, OSError, HTTPException, ValueError) as error:
            raise Undelivered(f"Slack did not answer ({cause_of(error)}).") from None
        assert isinstance(reply, dict)
        return reply


def _refusal(response: Any) -> Undelivered:
    status = getattr(response, "status_code", 500)
    data = getattr(response, "data", None)
    code = str(data.get("error", "")) if isinstance(data, dict) else ""
    if status == 429 or code in ("ratelimited", "rate_limited"):
        headers = {name.lower(): value for name, value in response.headers.items()}
        return Undelivered("Slack: ratelimited.", wait=seconds_to_wait(headers.get("retry-after")) or 30)
    if status != 200:
        return Undelivered(f"Slack: HTTP {status}.")
    return Undelivered(f"Slack: {code[:100]}. {_ADVICE.get(code, '')}".strip(), final=code not in _PASSING)


def is_signed(secret: str, body: bytes, timestamp: str, signature: str) -> bool:
    """By Slack, and within the last five minutes."""
    try:
        return SignatureVerifier(secret).is_valid(body, timestamp, signature)
    except (ValueError, TypeError, OverflowError):
        return False
