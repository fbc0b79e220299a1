from groundplan.services.configuration.configure import configure
from groundplan.services.platform import platform
from groundplan.wire.configuration import Configuration, ConfigurationResult
from groundplan_functions.api.routing import Routes, caller

routes = Routes()


@routes.post("/v1/configuration", secret=True)
def apply_configuration(body: Configuration) -> ConfigurationResult:
    """Create or change templates, people, policies and the like, as a file describes them

    Each entry needs the role that its own route needs. A refusal is the result of its entry.
    """
    return configure(platform(), caller(), body)
