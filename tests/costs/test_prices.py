"""Prices, from a stand-in for the Price List API on loopback, through the real botocore client."""

import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from groundplan.adapters.prices import price_list
from groundplan.adapters.prices.cache import Answer, PriceCache
from groundplan.domain.base.ids import now
from groundplan.domain.costs.prices import Price, PriceQuery
from groundplan.services.costs.prices import look_up
from groundplan.services.platform import platform
from groundplan_infra.backup.export import _is_carried
from support.memory import MemoryPlatform

NAT = PriceQuery(service="AmazonEC2", region="eu-west-1", unit="hour", usage_type="NatGateway-Hours")


def product(usage_type, *tiers, unit="Hrs", **attributes):
    """`tiers` are pairs of where each begins and its price."""
    dimensions = {
        str(begin): {"unit": unit, "beginRange": str(begin), "pricePerUnit": {"USD": str(usd)}}
        for begin, usd in tiers
    }
    reserved = {"r": {"priceDimensions": {"r": {"unit": unit, "pricePerUnit": {"USD": "0.001"}}}}}
    return {
        "product": {"attributes": {"usagetype": usage_type, **attributes}},
        "terms": {"Reserved": reserved, "OnDemand": {"term": {"priceDimensions": dimensions}}},
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(request)
        server.answering.wait()
        start = int(request.get("NextToken", 0))
        end = start + request["MaxResults"]
        reply = {"PriceList": [json.dumps(one) for one in server.products[start:end]]}
        if end < len(server.products):
            reply["NextToken"] = str(end)
        body = json.dumps({"__type": server.error} if server.error else reply).encode()
        self.send_response(400 if server.error else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def aws(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.products, server.requests, server.error = [product("EU-NatGateway-Hours", (0, 0.048))], [], None
    server.answering = threading.Event()
    server.answering.set()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("AWS_ENDPOINT_URL_PRICING", f"http://127.0.0.1:{server.server_port}")
    price_list._client.cache_clear()
    # Made first, since the in-memory platform lets no real client be made.
    price_list._client("us-east-1")
    with MemoryPlatform(local="false"):
        yield server
    server.shutdown()
    server.server_close()
    price_list._client.cache_clear()


def usd(query=NAT):
    price = look_up(platform(), [query]).by_key.get(query.key)
    return price and price.usd


def cached(days):
    answer = Answer(price=Price(usd=0.04), fetched_at=now() - timedelta(days=days))
    PriceCache(platform().artifacts).write(NAT.key, answer)
    return answer


def test_a_price_is_found_on_any_page_among_products_that_only_look_alike(aws):
    aws.products = [product("EU-RegionalNatGateway-Hours", (0, 1))] * 150 + aws.products
    aws.products.append(product("EU-Outposts-NatGateway-Hours", (0, 1)))
    assert usd() == 0.048
    assert aws.requests[1]["Filters"] == [
        {"Type": "TERM_MATCH", "Field": "regionCode", "Value": "eu-west-1"},
        {"Type": "CONTAINS", "Field": "usagetype", "Value": "NatGateway-Hours"},
    ]


@pytest.mark.parametrize("count", [0, 2])
def test_there_is_no_price_unless_exactly_one_product_matches(aws, count):
    aws.products *= count
    prices = look_up(platform(), [NAT])
    assert (prices.by_key, prices.problem) == ({}, None)


def test_a_product_can_be_ruled_out_by_an_attribute(aws):
    aws.products.append(product("EU-NatGateway-Hours", (0, 1), deploymentModel="Custom"))
    assert usd(PriceQuery(**NAT.model_dump() | {"without": {"deploymentModel": "Custom"}})) == 0.048


def test_the_price_is_that_of_the_first_tier_that_is_not_free(aws):
    aws.products = [product("NatGateway-Hours", (900, 0.01), (0, 0), (100, 0.02))]
    assert usd() == 0.02


def test_a_price_for_another_unit_of_time_is_not_used(aws):
    aws.products = [product("NatGateway-Hours", (0, 5), unit="GB-Mo")]
    assert usd() is None


def test_throughput_is_priced_by_the_mebibyte(aws):
    aws.products = [product("EU-EBS:VolumeP-Throughput.gp3", (0, 40.96), unit="GiBps-mo")]
    assert usd(PriceQuery(service="AmazonEC2", region="eu-west-1", unit="month", usage_type="EBS:*")) == 0.04


def test_a_price_is_fetched_once_a_week(aws):
    cached(days=6)
    assert usd() == 0.04
    cached(days=8)
    assert (usd(), usd(), len(aws.requests)) == (0.048, 0.048, 1)


def test_an_old_price_serves_when_the_api_fails(aws):
    old = cached(days=20)
    aws.error = "AccessDeniedException"
    prices = look_up(platform(), [NAT])
    assert (prices.by_key, prices.as_of) == ({NAT.key: old.price}, old.fetched_at.date())
    assert "AccessDeniedException" in prices.problem


def test_an_unreadable_answer_is_a_problem_and_is_not_cached(aws):
    good, aws.products = aws.products, [{"odd": 1}]
    assert "could not be read" in look_up(platform(), [NAT]).problem
    aws.products = good
    assert usd() == 0.048


def test_an_api_that_hangs_is_not_waited_for(aws):
    aws.answering.clear()
    aws.error = "AccessDeniedException"
    assert "did not answer in time" in look_up(platform(), [NAT], seconds=0.3).problem
    aws.answering.set()


def test_a_damaged_cache_entry_is_replaced_and_no_entry_is_exported(aws):
    usd()
    [(key, _)] = platform().artifacts.keys("bundles/prices/")
    platform().artifacts.write(key, b"{")
    assert usd() == 0.048
    assert not _is_carried("artifacts", key)


def test_local_mode_answers_from_its_table_and_says_what_that_lacks(memory):
    here = PriceQuery(**NAT.model_dump() | {"region": "us-east-1"})
    prices = look_up(platform(), [here, NAT])
    assert prices.by_key == {here.key: Price(usd=0.045)}
    assert "us-east-1" in prices.problem
