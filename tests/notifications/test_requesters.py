"""What an approver is told of a change, and what its requester hears back."""

from support.outbox import mail, mails


def test_a_request_names_settings_and_authors_and_its_requester_hears_both_outcomes(
    api, platform, module, team, owner
):
    developer, approver = owner(team, "admin"), owner(team)
    inherited = [{"name": "text", "value": "inherited-value", "inherited_by_children": True}]
    api.edit(team, dependency_configs=inherited)
    resource = developer.create(module, team, protected=True)
    run = developer.plan(resource)
    mail(platform, approver.email)
    approver.finish(run)
    mail(platform, developer.email, 2)
    title = f"{module}/{resource['name']}"
    assert [each.subject for each in mails(platform, developer.email)] == [
        f"Your provision of {title} was approved, and is being applied",
        f"Your provision of {title} has been applied",
    ]

    developer.edit(resource, variables={"text": "own-value"})
    run = developer.plan(resource, "update")
    request = mail(platform, approver.email, 2)
    for text in (
        f"/{team['name']}/{resource['name']}",
        f"variable text, by {developer.name}",
        f"variable text of {team['template']}/{team['name']}",
        "This resource is protected",
    ):
        assert text in request.text and text in request.html
    assert "-value" not in request.text + request.html

    approver.post(f"runs/{run['id']}/reject", {"comment": "Not before Monday."})
    rejection = mail(platform, developer.email, 3)
    assert rejection.subject == f"Your update of {title} was rejected"
    assert f"Rejected by {approver.name} through the API: Not before Monday." in rejection.text
    assert "because you requested the run" in rejection.text
