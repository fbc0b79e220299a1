"""The request, for plans and texts of any size."""

from html.parser import HTMLParser

from hypothesis import example, given, settings
from hypothesis import strategies as st

from groundplan.domain.notifications import approval_requests
from groundplan.domain.resources.changes import Difference
from groundplan.domain.resources.inheritance import Override
from groundplan.domain.resources.lineage import Lineage
from groundplan.domain.resources.resource import Resource
from groundplan.domain.resources.settings import Settings, Snapshot
from groundplan.domain.runs.plans import Plan, PolicyResult, Reached, Summary
from groundplan.domain.runs.repairs import Repairs
from groundplan.domain.runs.run import Run, Vote
from groundplan.services.notifications import mails, slack_messages
from support import slack

HOME = "https://groundplan.example.com"
PIECES = st.sampled_from(["<!channel>", "<script>", "&", "\n", "\u202e", "😀", "a" * 40, '"', "*"])


def request(text, count):
    settings = Settings(labels=[text] * 20)
    parent = Resource(id="p", name=text, stack="", template="t", settings=settings, creator="admin")
    resource = parent.model_copy(
        update={"id": "r", "description": text, "ancestors": {"p": 1}, "parents": ["p"], "protected": True}
    )
    many = [text] * min(count, 100)
    plan = Plan(
        task="task",
        digest="d" * 64,
        summary=Summary(destroy=count, replace=count, add=count),
        destroyed=many,
        replaced=many,
        policies=[PolicyResult(policy="p", outcome="warn", messages=many)] * 3,
        reaches=[Reached(resource="c", name=name, template="t") for name in many],
        reach_count=count,
    )
    run = Run(
        id="run_1",
        resource="r",
        action="recreate",
        status="approval_pending",
        status_before="done",
        requester="p" * 128,
        requesters=["q" * 128] * 100,
        reason=text,
        repairs=Repairs(forget=many),
        batch="bat_" + "b" * 20,
        revision=1,
        phase="destroy",
        snapshots={"destroy": Snapshot(version="1", integrations=["i" * 64] * 8)},
        plan=plan,
        votes=[Vote(by="p", epoch=0, decision="approved", plan_digest=plan.digest, comment=text)] * 9,
        approvers_needed=10,
        changes=[
            Difference(kind="tag", name=name, after="a value", resource="p", authors=["q"]) for name in many
        ],
        overrides=[Override(kind="variable", name=name, resource="p") for name in many],
        approval_reason=text,
    )
    notice = approval_requests.request(run, plan, Lineage(resource, {"p": parent}))
    return notice, approval_requests.standing(run, plan.digest)


def tags(html):
    found = set()
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: found.add(tag)
    parser.feed(html)
    return found


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(PIECES, min_size=1, max_size=60).map("".join), st.sampled_from([0, 1, 26, 10_000]))
@example("😀" * 2000, 10_000)
@example("&" * 2000, 10_000)
@example("a" * 2000, 10_000)
@example("a" * 95, 10_000)
def test_any_request_fits_slack_and_its_text_stays_text(text, count):
    notice, standing = request(text, count)

    message = slack_messages.compose(notice, standing, HOME, "run_1 digest", reminder=True)
    slack.check(message)
    assert not any("<" in each for each in [message["text"], *slack.texts(message["blocks"], "plain_text")])
    assert not any("channel" in each for each in slack.texts(message["blocks"], "mrkdwn"))

    mail = mails.compose(notice, standing, HOME, link=f"{HOME}/approval", reminder=False, reader="p")
    assert "script" not in tags(mail.html) and "\n" not in mail.subject and "\u202e" not in mail.text
    assert len(mail.subject) < 400


def test_a_request_tells_of_losses_then_repairs_policies_and_descendants():
    notice, standing = request("x", 1000)
    assert [(each.heading, len(each.lines) + each.more, each.lines[0]) for each in notice.sections] == [
        (
            "Protected",
            1,
            "This resource is protected, and the plan destroys or replaces some of its objects.",
        ),
        ("Destroys 1,000", 1000, "x"),
        ("Replaces 1,000", 1000, "x"),
        ("Repair by hand", 101, "Reason: x"),
        ("Settings that changed", 100, "tag x, from t/x, by q"),
        ("Overrides what it inherits", 100, "variable x of t/x"),
        ("Why it needs approval", 1, "x"),
        ("Policies", 300, "p warns: x"),
        ("Reaches 1,000 that depend on it", 1000, "t/x"),
    ]
    assert "… and 975 more" in slack.shown(slack_messages.compose(notice, standing, HOME, "c", False))
