"""What every method, strategy and scorer must do, as pytest suites that a plug-in can run on its own classes.

Subclass a suite under a name that starts with `Test`, and set its `name`. See docs/guides/plugins.md.
"""

import sys

# A failed assertion then shows its values, as in a test module. `toy` is also used where there is no pytest.
if pytest := sys.modules.get("pytest"):
    pytest.register_assert_rewrite(*(f"{__name__}.{suite}" for suite in ("methods", "scorers", "strategies")))
