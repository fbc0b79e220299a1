"""Files that describe many resources: YAML, or a spreadsheet's CSV."""

from groundplan.adapters.files.manifests.row import Row
from groundplan.adapters.files.manifests.rows import FILE_BYTES, read_manifest

__all__ = ["FILE_BYTES", "Row", "read_manifest"]
