"""Type constraints, and values as OpenTofu sees them."""

from groundplan.domain.hcl.conversion import Mismatch
from groundplan.domain.hcl.literals import HclError, write_literal
from groundplan.domain.hcl.parser import parse_type
from groundplan.domain.hcl.tree import (
    ANY,
    BOOL,
    NUMBER,
    STRING,
    Attribute,
    Collection,
    Object,
    Primitive,
    Tuple,
    Type,
)
from groundplan.domain.hcl.values import canonical, check_value, convert

__all__ = [
    "ANY",
    "BOOL",
    "NUMBER",
    "STRING",
    "Attribute",
    "Collection",
    "HclError",
    "Mismatch",
    "Object",
    "Primitive",
    "Tuple",
    "Type",
    "canonical",
    "check_value",
    "convert",
    "parse_type",
    "write_literal",
]
