"""The three bundles as CDK assets."""

import hashlib
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from aws_cdk import Stack
from aws_cdk.aws_s3_assets import Asset
from constructs import Construct

from groundplan_infra import bundles


class Assets(Construct):
    def __init__(self, scope: Construct, id: str) -> None:
        super().__init__(scope, id)
        self.layer = self._asset("layer")
        self.functions = self._asset("functions")
        self.runner = self._asset("runner")
        self.release = self._release()

    def _release(self) -> str:
        """A short hash of all the code that is deployed, and of the code that describes the stack."""
        hashes = [asset.asset_hash for asset in (self.layer, self.functions, self.runner)]
        release = hashlib.sha256(" ".join(hashes).encode())
        if Stack.of(self).bundling_required:
            release.update(version("aws-cdk-lib").encode())
            for source in sorted(Path(__file__).parent.glob("*.py")):
                release.update(source.read_bytes())
        return release.hexdigest()[:12]

    def _asset(self, name: str) -> Asset:
        if Stack.of(self).bundling_required:
            with TemporaryDirectory() as folder:
                return Asset(self, name, path=str(bundles.build(name, Path(folder))))
        # A fixed hash keeps a template made without bundling the same whatever the code.
        return Asset(self, name, path=str(Path(__file__).parent), exclude=["*"], asset_hash=name)
