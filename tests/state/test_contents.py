import json

import pytest

from groundplan.domain.state.contents import Contents
from state.files import foreign_state


@pytest.mark.parametrize(
    ("data", "form", "objects", "is_blank"),
    [
        (foreign_state(), "plain", 1, False),
        (foreign_state(resources=[]), "plain", 0, False),
        (foreign_state(resources=[], outputs={}), "plain", 0, True),
        (b'{"serial": 2, "lineage": "a", "encrypted_data": "%s"}' % (b"x" * 600), "opaque", None, False),
        (b'{"serial": 2, "lineage": "a", "encrypted_data": "%s"}' % (b"x" * 260), "opaque", 0, True),
        (b'{"version": 3, "serial": 2, "modules": [{"resources": {}}]}', "opaque", None, False),
        (foreign_state()[:-1], "unreadable", None, False),
        (foreign_state(serial="3"), "unreadable", None, False),
        (b"[" * 100_000, "unreadable", None, False),
        (b"\xff\xfe\0", "unreadable", None, False),
    ],
    ids=range(10),
)
def test_a_file_is_recognised(data, form, objects, is_blank):
    state = Contents(data)
    assert (state.form, state.objects, state.is_blank) == (form, objects, is_blank)


def test_a_restored_state_has_a_higher_serial_and_the_same_fingerprint():
    earlier = Contents(foreign_state())
    restored = Contents(earlier.following(Contents(foreign_state(serial=7))))
    assert json.loads(restored.data) == json.loads(earlier.data) | {"serial": 8}
    assert restored.fingerprint == earlier.fingerprint != Contents(foreign_state()).fingerprint
