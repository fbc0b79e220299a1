# ruff: noqa: PTH105, PTH123
"""Prints AWS credentials for tofu, and renews them through the API: `credential_process.py FILE`.

It runs as a script, once for each of tofu's commands, so it imports nothing of Groundplan and little else.
FILE holds the API's address, the token that only fetches credentials, and the last ones fetched.
"""

import json
import os
import sys
import time
from datetime import datetime

RENEW_SECONDS = 600
# The AWS SDK gives a credential process one minute.
PATIENCE_SECONDS = 40


def main(path: str) -> int:
    with open(path, encoding="utf-8") as file:
        kept = json.load(file)
    expiration = kept["credentials"].get("Expiration")
    left = datetime.fromisoformat(expiration).timestamp() - time.time() if expiration else RENEW_SECONDS
    if left < RENEW_SECONDS:
        try:
            kept["credentials"] = _fetch(kept, patient=left < 60)
        except OSError as error:
            if left < 60:
                print(f"Groundplan could not renew the AWS credentials: {error}", file=sys.stderr)
                return 1
        else:
            with open(os.open(f"{path}.{os.getpid()}", os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
                json.dump(kept, file)
            os.replace(f"{path}.{os.getpid()}", path)
    print(json.dumps(kept["credentials"]))
    return 0


def _fetch(kept: dict[str, str], *, patient: bool) -> dict[str, object]:
    import http.client
    import urllib.error
    import urllib.request

    headers = {"Authorization": f"Bearer {kept['token']}", "Content-Type": "application/json"}
    body = {"purpose": kept["purpose"], "integration": kept.get("integration")}
    request = urllib.request.Request(kept["url"], json.dumps(body).encode(), headers)
    # Plain HTTP is local mode, where HTTP_PROXY names the simulated cloud.
    proxies = urllib.request.ProxyHandler(None if kept["url"].startswith("https:") else {})
    deadline = time.monotonic() + (PATIENCE_SECONDS if patient else 0)
    while True:
        try:
            with urllib.request.build_opener(proxies).open(request, timeout=15) as reply:
                return {name: value for name, value in json.load(reply).items() if value is not None}
        except (OSError, http.client.HTTPException) as error:
            refused = isinstance(error, urllib.error.HTTPError) and error.code < 500 and error.code != 429
            if refused or time.monotonic() > deadline:
                raise OSError(str(error)) from None
        time.sleep(1)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
