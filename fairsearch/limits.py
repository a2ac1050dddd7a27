"""Sizes beyond which input is refused before memory is spent on it. docs/reference/limits.md lists them."""

CONFIGURATIONS = 100_000
SEEDS = 100
VARIANTS = 1_000
"""Of one scorer."""
CLASSES = 1_000
TAGS = 200
NUMBER = 1_000_000_000_000_000
"""The size of a regression's target."""
GROUPS = 100
YAML_BYTES = 1_000_000
YAML_VALUES = 100_000
"""Counted with aliases expanded."""
YAML_DEPTH = 32
LOWER_LAYER_BYTES = 2_000_000_000
"""What a worker keeps of the frozen layers' outputs while it fine-tunes. The rest is computed anew each time."""
PIECES = 32
"""Of a long text. What follows them is cut."""
DOCUMENT_BYTES = 200_000_000
