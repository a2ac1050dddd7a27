"""The parts of `audit`: its options and models, the gaps, their explanation, and the swap test."""
