from botocore.exceptions import ClientError


def aws_error(code, status=400, **more):
    reply = {"Error": {"Code": code, "Message": code}, "ResponseMetadata": {"HTTPStatusCode": status}}
    return ClientError(reply | more, "in memory")
