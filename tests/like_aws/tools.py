"""The outside programs that judge the stack in these tests."""

from pathlib import Path

from support.packages import npm_packages, wheels

HERE = Path(__file__).parent


def iam_simulator():
    return npm_packages(HERE / "iam-simulate") / "node_modules"


def lambda_runtime_client(python_version):
    return wheels(HERE / "awslambdaric.txt", python_version)
