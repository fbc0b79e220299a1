"""Local platforms in which one of local mode's stand-ins gives way to something closer to AWS."""

import os
from pathlib import Path

from groundplan_local.protocol import REGION
from support.platform import LocalPlatform

# For a process that inherits nothing from this one.
DUMMY_AWS = {
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_REGION": REGION,
    "AWS_DEFAULT_REGION": REGION,
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
}


def platform_with(module, data, *arguments, **environment):
    """Run as a program, `module` replaces its part of local mode and then starts the platform."""
    platform = LocalPlatform(data, *arguments, PYTHONPATH=str(Path(__file__).parents[1]), **environment)
    platform.module = module.__name__
    return platform
