from pathlib import Path

from groundplan.domain.resources.actions import TRANSITIONS


def test_the_documented_actions_are_those_that_the_guards_use():
    def row(action, transition):
        states = "any" if len(transition.states) == 4 else ", ".join(transition.states)
        return " ".join(
            f"| `{action}` | {transition.role} | {states} | {transition.leads_to or ''} |".split()
        )

    page = (Path(__file__).parents[2] / "docs" / "lifecycle.md").read_text(encoding="utf-8")
    assert "\n".join(row(*each) for each in TRANSITIONS.items()) + "\n\n" in page
