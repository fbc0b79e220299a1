"""Files that describe many resources: YAML, or a spreadsheet's CSV."""

from groundplan.adapters.files.manifests.row import Row, renamed
from groundplan.adapters.files.manifests.rows import FILE_BYTES, in_order, read_manifest

__all__ = ["FILE_BYTES", "Row", "in_order", "read_manifest", "renamed"]
