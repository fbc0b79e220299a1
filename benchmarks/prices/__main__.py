"""`python -m prices`: prints every object that does not match, and the counts."""

import argparse
import logging
import sys
import tempfile
from collections import defaultdict
from itertools import groupby
from pathlib import Path

from moto.server import ThreadedMotoServer

from groundplan.adapters.prices.local_table import local_table
from groundplan.domain.costs.estimate import estimate
from groundplan.domain.costs.prices import Price
from groundplan.domain.costs.table import RULES
from groundplan.domain.costs.usage import Usage, usage_of
from prices import plans, real_products, recorded
from prices.explanations import UNEXPLAINED, explain
from prices.recorded import Recorded
from prices.same_prices import same_prices
from support.isolation import isolate

TOLERANCE = 0.01
MATCHED = "within 1%"
# Infracost names most examples for their type. That of `aws_rds_cluster` has nothing that Groundplan prices.
EXAMPLES = sorted(f"{type.removeprefix('aws_')}_test" for type in RULES if type != "aws_rds_cluster")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m prices", description="Check cost estimates.")
    parser.add_argument("--infracost", type=Path, required=True, help="a checkout of infracost/infracost")
    parser.add_argument("--terracost", type=Path, required=True, help="a checkout of cycloidio/terracost")
    options = parser.parse_args()
    isolate()

    testdata = options.infracost / "internal/providers/terraform/aws/testdata"
    examples = [testdata / name for name in EXAMPLES if (testdata / name).is_dir()]
    usage = _usage(examples)
    theirs = {address: one for example in examples for address, one in recorded.read(example).items()}
    prices, sources = same_prices(usage, theirs)
    outcomes = _outcomes(usage, prices, theirs)
    print(f"Objects of covered types in {len(examples)} examples: {sum(map(len, outcomes.values()))}")
    for outcome, objects in sorted(outcomes.items()):
        print(f"{len(objects):6} {outcome}")
        for address, amounts in objects.items() if outcome != MATCHED else ():
            print(f"{'':9}{address.split('.', 2)[2]}: {amounts}")
    print(f"Matches that gave none of their own prices: {len(outcomes[MATCHED].keys() - sources.values())}")
    _compare_local_table(usage, prices)

    products = real_products.RealProducts(options.terracost)
    asked = {query.model_dump_json(exclude={"region"}): query for query in usage.queries}
    real_products.report("The examples' queries in eu-west-1", list(asked.values()), products)
    real_products.report("Queries for every size in eu-west-1", products.every_size(), products)
    if len(outcomes[MATCHED]) < 100 or f"missed: {UNEXPLAINED}" in outcomes:
        sys.exit("Fewer than 100 objects match, or a miss has no explanation.")


def _usage(examples: list[Path]) -> Usage:
    # The provider asks AWS about a few objects while it plans them.
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    moto = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    moto.start()
    endpoint = f"http://127.0.0.1:{moto.get_host_and_port()[1]}"
    usages = []
    try:
        with tempfile.TemporaryDirectory() as folder:
            for region, group in groupby(sorted(examples, key=plans.region_of), plans.region_of):
                usages.append(usage_of(plans.plan(list(group), Path(folder, region), endpoint), region))
    finally:
        moto.stop()
    queries = {query.key: query for usage in usages for query in usage.queries}
    return Usage([one for usage in usages for one in usage.objects], list(queries.values()))


def _outcomes(
    usage: Usage, prices: dict[str, Price], theirs: dict[str, Recorded]
) -> dict[str, dict[str, str]]:
    """For each outcome, its objects with their amounts."""
    outcomes: dict[str, dict[str, str]] = defaultdict(dict)
    objects = {one.address: one for one in estimate(usage, prices).objects}
    for address in sorted(objects.keys() | theirs.keys()):
        if not RULES.keys() & set(address.split(".")):
            continue
        ours, expected = objects.get(address), theirs.get(address, Recorded([], set()))
        amount = ours.monthly_after if ours else None
        if ours is None:
            outcome = "not in the estimate: it is in a registry's module, or taken for free"
        elif amount is None:
            outcome = f"not priced: {ours.not_priced}"
        elif amount == expected.fixed == 0:
            outcome = "nothing in both"
        elif abs(amount - expected.fixed) <= TOLERANCE * expected.fixed:
            outcome = MATCHED
        else:
            outcome = f"missed: {explain(ours, expected)}"
        outcomes[outcome][address] = f"{amount} against {expected.fixed:.2f}"
    return outcomes


def _compare_local_table(usage: Usage, prices: dict[str, Price]) -> None:
    shared = [
        (query, local.usd, prices[query.key].usd)
        for query in usage.queries
        if query.key in prices and (local := local_table().price(query))
    ]
    differing = [
        (query, ours, theirs) for query, ours, theirs in shared if abs(ours - theirs) > TOLERANCE * theirs
    ]
    print(f"\nLocal prices that the examples have too: {len(shared)}, of which {len(differing)} differ")
    for query, ours, theirs in differing:
        print(f"  {query.service} {query.usage_type} {query.filters}: {ours} against {theirs}")


if __name__ == "__main__":
    main()
