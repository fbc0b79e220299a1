"""The drill's modules, and how to see their objects without asking Groundplan."""

import hashlib

# Every plan replaces `tally`, so each apply leaves one folder that names its plan. A plan that holds its own
# time never fits a forecast, so a life of forecasts numbers its attempts instead. A batch that is resumed
# keeps its variables, so there the attempt is "any".
_TALLY = """
variable "name" {}
variable "folder" {}
variable "generation" { default = 0 }
variable "attempt" { default = "" }
variable "upstream" { default = "" }
locals {
  plan = var.attempt == "any" ? uuid() : coalesce(var.attempt, plantimestamp())
}
output "id" { value = terraform_data.tally.input }
resource "terraform_data" "tally" {
  triggers_replace = "${var.name} ${var.generation} ${local.plan}"
  input            = %s
"""
# Both ways of leaving the folder also make time for a kill. Only an apply without a provisioner shares its
# providers' processes.
_BY_PROVISIONER = """
  provisioner "local-exec" {
    command = "mkdir -p '${var.folder}/tally/${self.triggers_replace}/${uuid()}'; sleep 0.2"
  }
}
locals { pause = terraform_data.tally.id }
"""
_BY_PROVIDERS = """
}
resource "local_file" "mark" {
  filename = "${var.folder}/tally/${terraform_data.tally.triggers_replace}/${uuid()}/mark"
  content  = "The folder outlasts this file."
  lifecycle {
    ignore_changes       = all
    replace_triggered_by = [terraform_data.tally]
  }
}
resource "time_sleep" "pause" {
  create_duration = "200ms"
  depends_on      = [local_file.mark]
  lifecycle { replace_triggered_by = [terraform_data.tally] }
}
locals { pause = time_sleep.pause.id }
"""
_FILES = """
resource "local_file" "first" {
  filename = "${var.folder}/objects/${var.name} local_file.first ${uuid()}"
  content  = uuid()
  lifecycle { ignore_changes = all }
}
resource "local_file" "last" {
  count    = 2
  filename = "${var.folder}/objects/${var.name} local_file.last[${count.index}] ${uuid()}"
  content  = "${local.pause} ${uuid()}"
  lifecycle {
    ignore_changes       = all
    replace_triggered_by = [terraform_data.tally]
  }
}
"""


def applied_plans(folder, name="*"):
    """One entry for each time that tofu applied a plan."""
    return [each.parent.name for each in folder.glob(f"tally/{name} */*")]


class Files:
    """Each creation makes a file with a new name, so a forgotten one stays behind as a twin would."""

    module = _TALLY % "local_file.first.id" + _BY_PROVIDERS + _FILES
    module_with_provisioner = _TALLY % "local_file.first.id" + _BY_PROVISIONER + _FILES
    importable = False

    def __init__(self, folder):
        self._folder = folder / "objects"
        self._folder.mkdir()

    def _files(self, name):
        for path in sorted(self._folder.glob(f"{name} *")):
            yield path, path.name.split()[1], hashlib.sha1(path.read_bytes()).hexdigest()

    def objects(self, name):
        return [(address, id) for _, address, id in self._files(name)]

    def remove(self, name, id):
        next(path for path, _, found in self._files(name) if found == id).unlink()


class Networks:
    module = (
        _TALLY % "aws_vpc.first.id"
        + _BY_PROVIDERS
        + """
resource "aws_vpc" "first" {
  cidr_block = "10.0.0.0/16"
  tags       = { Drill = var.name, Address = "aws_vpc.first" }
}
resource "aws_subnet" "last" {
  count      = 2
  vpc_id     = aws_vpc.first.id
  cidr_block = cidrsubnet(aws_vpc.first.cidr_block, 8, count.index)
  tags       = { Drill = var.name, Address = "aws_subnet.last[${count.index}]" }
  lifecycle { replace_triggered_by = [terraform_data.tally] }
}
"""
    )
    importable = True

    def __init__(self, platform):
        self._ec2 = platform.cloud("ec2")

    def objects(self, name):
        """Subnets first, as they must be removed."""
        mine = {"Filters": [{"Name": "tag:Drill", "Values": [name]}]}
        found = self._ec2.describe_subnets(**mine)["Subnets"] + self._ec2.describe_vpcs(**mine)["Vpcs"]
        return [
            (
                next(t["Value"] for t in each["Tags"] if t["Key"] == "Address"),
                each.get("SubnetId", each["VpcId"]),
            )
            for each in found
        ]

    def remove(self, name, id):
        self._ec2.delete_vpc(VpcId=id) if id.startswith("vpc-") else self._ec2.delete_subnet(SubnetId=id)
