"""Ways in which similar products have failed their users."""

import io
import json
import tarfile
import zipfile

from support.api import unique

SEES_ITS_INPUTS = """
variable "given" {
  type    = string
  default = "the default"
}
variable "passing" { ephemeral = true }
variable "report" {}
resource "terraform_data" "this" {
  provisioner "local-exec" {
    command     = "printf %s \\"$SEEN\\" > \\"$REPORT\\"; cp \\"$HOME/aws-backend.json\\" \\"$REPORT.login\\""
    environment = { SEEN = jsonencode([var.given, var.passing]), REPORT = var.report }
  }
}
"""


def unpacked(bundle):
    """Each file of a bundle, and of the saved plan in it."""
    files = {}
    with tarfile.open(fileobj=io.BytesIO(bundle)) as tar:
        for entry in filter(tarfile.TarInfo.isfile, tar):
            files[entry.name] = data = tar.extractfile(entry).read()
            if zipfile.is_zipfile(io.BytesIO(data)):
                with zipfile.ZipFile(io.BytesIO(data)) as plan:
                    files |= {f"{entry.name}!{name}": plan.read(name) for name in plan.namelist()}
    return files


def test_a_saved_plan_holds_no_credentials_and_the_apply_gets_null_and_the_ephemeral_input(api, tmp_path):
    platform, report, passing = api.platform, tmp_path / "seen", f'{unique()} "a"\n${{x}}'
    variables = {"given": None, "passing": passing, "report": str(report)}
    run = api.plan(api.create(api.template(SEES_ITS_INPUTS), variables=variables))
    (key,) = platform.keys("artifact", f"bundles/{run['id']}")
    files = unpacked(platform.object("artifact", key))
    api.finish(run)
    assert json.loads(report.read_text()) == [None, passing]

    # The plan's session was another, but every session's key and token begin alike.
    login = json.loads(report.with_suffix(".login").read_text())["credentials"]
    forbidden = [login["AccessKeyId"][:4], login["SessionToken"][:12], passing.split()[0]]
    assert any(name.endswith("!tfplan") for name in files)
    assert not [(name, text) for name, data in files.items() for text in forbidden if text.encode() in data]
