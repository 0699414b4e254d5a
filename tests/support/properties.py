"""The settings of the property tests of the rules. PINS_EXAMPLES asks for more examples."""

import os

from hypothesis import HealthCheck, seed, settings

EXAMPLES = int(os.environ.get("PINS_EXAMPLES", "150"))


def seeded(test):
    unhurried = settings(max_examples=EXAMPLES, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    return seed(4)(unhurried(test))
