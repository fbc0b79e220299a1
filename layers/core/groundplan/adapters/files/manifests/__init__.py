"""Files that describe many resources: YAML, or a spreadsheet's CSV."""

from groundplan.adapters.files.manifests.rows import FILE_BYTES, Row, read_manifest

__all__ = ["FILE_BYTES", "Row", "read_manifest"]
