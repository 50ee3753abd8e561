import pytest

from quadwatch.domain.errors import UsageError
from quadwatch.settings.load import load


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"broker": "mqtt://me:hunter2@host"}, "QUADWATCH_PASSWORD"),
        ({"password": "hunter2"}, "needs a username"),
        ({"username": "me", "password": "hunter2", "password_file": __file__}, "not both"),
        ({"block_username": "me", "block_password": "hunter2", "block_password_file": __file__}, "not both"),
        ({"ca_file": __file__}, "mqtts://"),
        ({"topic": ["$share/group/campus/#"]}, "shared subscription"),
        ({"topic": ["campus/#/x"]}, "not a topic filter"),
        ({"broker": "wss://host/mqtt?token=hunter2"}, "WebSockets"),
        ({"client_id": "a/#"}, "a client id is"),
        ({"max_disk": "20"}, "with its unit"),
    ],
)
def test_a_setting_that_cannot_work_is_refused_without_showing_the_password(given, complaint):
    with pytest.raises(UsageError, match=complaint) as raised:
        load(**given)
    assert "hunter2" not in str(raised.value)
