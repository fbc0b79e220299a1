"""EBS volumes."""

from typing import NamedTuple

from groundplan.domain.costs.attributes import Attributes
from groundplan.domain.costs.charges import Charge, Lines, NotPriced, monthly, plus_usage

_USAGE_TYPES = {
    "standard": "EBS:VolumeUsage",
    "gp2": "EBS:VolumeUsage.gp2",
    "gp3": "EBS:VolumeUsage.gp3",
    "io1": "EBS:VolumeUsage.piops",
    "io2": "EBS:VolumeUsage.io2",
    "sc1": "EBS:VolumeUsage.sc1",
    "st1": "EBS:VolumeUsage.st1",
}
_GP3_THROUGHPUT = monthly("MiB/s of gp3 throughput", "AmazonEC2", "EBS:VolumeP-Throughput.gp3")


class Volume(NamedTuple):
    type: str
    gigabytes: float
    iops: float = 0
    throughput: float = 0

    def lines(self) -> Lines:
        if self.type not in _USAGE_TYPES:
            raise NotPriced(f"There is no fixed price for its volume type, {self.type}.")
        yield monthly(f"GB of {self.type} storage", "AmazonEC2", _USAGE_TYPES[self.type]).times(
            self.gigabytes
        )
        if self.type == "gp3":
            yield self._iops("gp3").times(self.iops).beyond(3000)
            yield _GP3_THROUGHPUT.times(self.throughput).beyond(125)
        elif self.type == "io1":
            yield self._iops("piops").times(self.iops)
        elif self.type == "io2":
            yield self._iops("io2").times(min(self.iops, 32_000))
            yield self._iops("io2.tier2", " above 32,000").times(min(self.iops, 64_000)).beyond(32_000)
            yield self._iops("io2.tier3", " above 64,000").times(self.iops).beyond(64_000)
        elif self.type == "standard":
            yield plus_usage("I/O requests")

    def _iops(self, suffix: str, tier: str = "") -> Charge:
        return monthly(f"{self.type} IOPS{tier}", "AmazonEC2", f"EBS:VolumeP-IOPS.{suffix}")


def ebs_volume(volume: Attributes) -> Lines:
    return _volume(volume, volume.text("type", "gp2"), volume.number("size")).lines()


def block_device(device: Attributes, default_gigabytes: float | None = None) -> Volume:
    return _volume(device, device.text("volume_type", "gp2"), device.number("volume_size", default_gigabytes))


def _volume(volume: Attributes, type: str, gigabytes: float) -> Volume:
    if not gigabytes:
        raise NotPriced("The size of a volume comes from its snapshot or image.")
    if type == "gp3":
        return Volume(type, gigabytes, volume.number("iops", 0), volume.number("throughput", 0))
    if type in ("io1", "io2"):
        return Volume(type, gigabytes, volume.number("iops"))
    return Volume(type, gigabytes)
