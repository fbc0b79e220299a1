"""Checks cost estimates against two public sets of data. `docs/cost.md` has the method and the counts."""
