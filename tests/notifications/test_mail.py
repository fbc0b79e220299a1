import re

import httpx2

from support.api import unique
from support.outbox import mail, mails
from support.platform import eventually

AWKWARD = "<!channel> <b>db</b> & =?utf-8?q?a=0Ab?=\r\nBcc: other@example.com"
web = httpx2.Client(timeout=120, trust_env=False)


def press(link, decision="approve", **form):
    return web.post(link, data={"decision": decision, **form})


def decisions(api, run):
    return [(each["by"], each["decision"]) for each in api.get(f"runs/{run['id']}")["decisions"]]


def rules(api, resource, **approval):
    api.patch(f"resources/{resource['id']}/settings", {"approval": approval})


def test_a_link_decides_once_and_only_by_post(api, platform, module, team, owner):
    approver = owner(team)
    resource = api.create(module, team, name=AWKWARD, description=AWKWARD, variables={"password": "s3cr3t-x"})
    run = api.plan(resource)
    letter = mail(platform, approver.email)

    assert letter.subject.startswith(
        f"Approval needed: admin wants to provision {module}/<!channel> <b>db</b>"
    )
    assert letter.message["Bcc"] is None and "\n" not in letter.subject
    assert "<b>db</b> & =?utf-8?q?a=0Ab?= Bcc: other@example.com" in letter.text
    assert "&lt;!channel&gt; &lt;b&gt;db&lt;/b&gt; &amp;" in letter.html and "<b>" not in letter.html
    assert "2 to add" in letter.text and team["name"] in letter.text and letter.link in letter.html

    for _ in range(2):  # A mail scanner comes first.
        assert web.head(letter.link).status_code == 200
        page = web.get(f"{letter.link}&decision=approve")
    assert page.headers["referrer-policy"] == "no-referrer" and page.headers["cache-control"] == "no-store"
    assert "terraform_data.this" in page.text and "&lt;b&gt;db" in page.text and "<b>" not in page.text
    assert not re.search(r'(href|src)="(https?:)?//', page.text)
    assert "s3cr3t-x" not in letter.text + letter.html + page.text
    assert web.post(letter.link).status_code == 422

    start, key = letter.link.split("=")
    admins = mail(platform, "admin@localhost").link.split("=")[1]
    other = "0" if key[-1] != "0" else "1"
    for changed in (key[:-1] + other, key[:-1], admins.split(".")[0] + "." + key.split(".")[1], "", "é"):
        refused = press(f"{start}={changed}")
        assert refused.status_code == 404 and "not valid" in refused.text
    assert decisions(api, run) == []

    assert "You approved" in press(letter.link, comment="Fine.").text
    [decision] = api.wait(run, "done")["decisions"]
    assert (decision["by"], decision["channel"], decision["comment"]) == (approver.name, "mail", "Fine.")
    again = press(letter.link, "reject")
    assert again.status_code == 409 and "decided already" in again.text and "has been applied" in again.text
    assert decisions(api, run) == [(approver.name, "approved")]
    assert key.split(".")[1] not in (platform.data / "platform.log").read_text()


def test_the_request_goes_once_to_each_who_may_approve(api, platform, module, team, owner, faults, log):
    faults(*({"kind": kind} for kind in ("duplicate_event", "duplicate_message")))
    resource, group = api.create(module, team), unique("g")
    rules(api, team, allow_self=False)
    api.post("grants", {"group": group, "role": "owner", "scope": team["id"]})
    asked = [owner(resource), owner(team), owner(team, None, groups=[group]), owner(team, groups=[group])]
    requester, gone = owner(team), owner(team)
    api.patch(f"principals/{gone.name}", {"disabled": True})
    others = [
        requester,
        gone,
        owner(team, "admin"),
        owner(team, kind="service"),
        owner(api.create(module, team)),
    ]

    run = requester.plan(resource)

    assert sorted(each["principal"] for each in log(run, 4)) == sorted(each.name for each in asked)
    assert "You rejected" in press(mail(platform, asked[0].email).link, "reject").text
    assert api.wait(run, "rejected")["error"] == f"Rejected by {asked[0].name}."
    assert "no longer waits" in press(mail(platform, asked[1].email).link).text
    assert mail(platform, requester.email).subject.endswith("was rejected")
    assert [len(mails(platform, each.email)) for each in asked + others] == [1] * 5 + [0] * 4


def test_approvers_are_distinct_and_lose_link_and_vote_with_their_rights(api, platform, module, team, owner):
    rules(api, team, approvers=2)
    leaver, revoked, moved, first, second = people = [owner(team) for _ in range(5)]
    run = api.plan(api.create(module, team))
    link = {person: mail(platform, person.email).link for person in people}

    assert "It has 1 of 2" in press(link[leaver]).text
    api.patch(f"principals/{leaver.name}", {"disabled": True})
    api.patch(f"principals/{leaver.name}", {"disabled": False})
    api.post("grants", {"principal": revoked.name, "role": "write", "scope": team["id"]})
    api.patch(f"principals/{moved.name}", {"email": f"new-{moved.email}"})
    for person in (leaver, revoked, moved):
        refused = press(link[person])
        assert refused.status_code == 403 and "may no longer" in refused.text
        assert "terraform_data" not in web.get(link[person]).text
    assert api.all("audit", actor=revoked.name, outcome="refused")

    assert "It has 1 of 2" in press(link[first]).text
    assert press(link[first]).status_code == 409
    assert first.approve(run, 409)["code"] == "already_approved"
    assert decisions(api, run) == [(first.name, "approved")]
    press(link[second])
    api.wait(run, "done")


def test_a_link_for_an_older_plan_decides_nothing(api, platform, module, team, owner):
    approver = owner(team)
    resource = api.create(module, team, variables={"copies": 2})
    old = api.plan(resource)
    voided = mail(platform, approver.email).link
    api.edit(resource, variables={"text": "edited"})
    new = api.plan(resource)

    refused = press(voided)
    assert refused.status_code == 410 and "older plan" in refused.text
    assert decisions(api, old) == decisions(api, new) == []
    assert press(mail(platform, approver.email, 2).link).status_code == 200
    api.wait(new, "done")

    recreate = api.plan(resource, "recreate")
    destroying = mail(platform, approver.email, 3)
    assert re.search(r"DESTROYS 3\s+- terraform_data.copy\[0\]", destroying.text)
    assert "1 of 2: destroy" in destroying.text
    press(destroying.link)
    assert "2 of 2: create" in mail(platform, approver.email, 4).text
    assert press(destroying.link).status_code == 410
    assert api.get(f"runs/{recreate['id']}")["status"] == "approval_pending"
    assert len(decisions(api, recreate)) == 1
    api.post(f"runs/{recreate['id']}/cancel")


def test_a_reminder_is_sent_once(api, platform, module, team, owner, log, sweep):
    approver = owner(team)
    rules(api, team, remind_after_hours=0.00001)
    run = api.plan(api.create(module, team))

    eventually(lambda: sweep() and mails(platform, approver.email)[1:])
    sweep()
    sent = sorted(mails(platform, approver.email), key=lambda letter: letter.subject)
    assert [letter.subject.split(":")[0] for letter in sent] == ["Approval needed", "Reminder"]
    assert "You rejected" in press(sent[1].link, "reject").text
    assert "decided already" in press(sent[0].link).text
    assert len(api.all("audit", resource=run["resource"], type="approval.reminded")) == 1


def test_expiry_ends_the_link_and_frees_the_resource(api, platform, module, team, owner, sweep):
    approver, resource, seconds = owner(team), api.create(module, team), 1
    # On a slow machine the plan expires before its mail is due.
    while not mails(platform, approver.email):
        rules(api, team, expires_after_hours=seconds / 3600)
        run, seconds = api.start(resource), seconds * 3
        eventually(lambda run=run: sweep() and api.get(f"runs/{run['id']}")["status"] == "cancelled")

    assert "expired" in api.get(f"runs/{run['id']}")["error"]
    refused = press(mail(platform, approver.email).link)
    assert (
        refused.status_code == 410 and "has expired" in refused.text and resource["name"] not in refused.text
    )
    assert decisions(api, run) == []
    assert "provision" in api.read(resource)["allowed_actions"]
