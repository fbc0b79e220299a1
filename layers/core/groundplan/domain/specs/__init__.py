"""Kusion Specs: lists of Terraform and Kubernetes resources, with references between them."""

from groundplan.domain.specs.model import GENERATED, Provider, Spec, SpecResource
from groundplan.domain.specs.validation import check_spec

__all__ = ["GENERATED", "Provider", "Spec", "SpecResource", "check_spec"]
