"""Mail through SES."""

from typing import TYPE_CHECKING

from botocore.exceptions import BotoCoreError, ClientError

from groundplan.adapters.aws import client, error_code
from groundplan.adapters.network_errors import cause_of
from groundplan.domain.base.model import Model
from groundplan.domain.notifications.deliveries import Undelivered

if TYPE_CHECKING:
    from mypy_boto3_sesv2.type_defs import ContentTypeDef, MessageTypeDef


class Mail(Model):
    subject: str
    text: str
    html: str


def send(sender: str, to: str, mail: Mail) -> None:
    def part(data: str) -> "ContentTypeDef":
        return {"Data": data, "Charset": "UTF-8"}

    content: MessageTypeDef = {
        # A mail program would decode `=?...?=`, and with it any line break that a name hides there.
        "Subject": part(mail.subject.replace("=?", "= ?")),
        "Body": {"Text": part(mail.text), "Html": part(mail.html)},
        # An out-of-office reply would quote the link.
        "Headers": [
            {"Name": "Auto-Submitted", "Value": "auto-generated"},
            {"Name": "X-Auto-Response-Suppress", "Value": "All"},
        ],
    }
    try:
        client("sesv2").send_email(
            FromEmailAddress=sender, Destination={"ToAddresses": [to]}, Content={"Simple": content}
        )
    except ClientError as error:
        code, said = error_code(error), error.response.get("Error", {}).get("Message", "")
        # An identity that is not verified yet, or a paused account, may be put right before the last retry.
        raise Undelivered(f"SES: {code}. {said}", final=code == "BadRequestException") from None
    except BotoCoreError as error:
        raise Undelivered(f"SES did not answer ({cause_of(error)}).") from None
