from groundplan.services.identity import settings
from groundplan.services.platform import platform
from groundplan.wire.identity import PlatformSettings, SettingsUpdate
from groundplan_functions.api.revisions import expected_tag, hashed
from groundplan_functions.api.routing import Routes, caller

routes = Routes()


@routes.get("/v1/settings")
def read_settings() -> PlatformSettings:
    """Read the organization's settings"""
    return hashed(settings.read(platform(), caller()))


@routes.patch("/v1/settings")
def change_settings(body: SettingsUpdate) -> PlatformSettings:
    """Change the organization's settings"""
    return hashed(settings.change(platform(), caller(), body, expected_tag()))
