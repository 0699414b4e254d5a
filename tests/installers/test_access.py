"""Reading an outage from what an installer printed."""

from conda_gpu_env.installers.access import Outage, outage_in


def test_unaccepted_terms_of_service_are_an_outage_of_that_channel():
    message = "Terms of Service have not been accepted for the following channels.\n    - https://example.org/main\n"
    assert outage_in(message) == Outage("https://example.org/main", "its terms of service have not been accepted")
