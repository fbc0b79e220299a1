"""The Python that the functions and the runner run on."""

from groundplan.adapters.tools.toolchain import LAMBDA_PYTHON

PYTHON = LAMBDA_PYTHON
# That of Amazon Linux 2023, the oldest among Lambda, CodeBuild and the Fargate image.
GLIBC_MINOR = 34
