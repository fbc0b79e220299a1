"""CDK for Python drives CDK for JavaScript, so Node must be found before `aws_cdk` is imported."""

import os

from groundplan.adapters.tools import toolchain


def use_node() -> None:
    if "JSII_NODE" not in os.environ:
        os.environ["JSII_NODE"] = str(toolchain.executable("node"))
    # Node only synthesizes here, and jsii's banner about its age would bury the deployment's own output.
    os.environ.setdefault("JSII_SILENCE_WARNING_END_OF_LIFE_NODE_VERSION", "20")
    for kind in ("DEPRECATED", "UNTESTED"):
        os.environ.setdefault(f"JSII_SILENCE_WARNING_{kind}_NODE_VERSION", "1")
