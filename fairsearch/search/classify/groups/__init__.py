"""The sources of groups beside the sensitive labels: demonic models, and the fitted guess."""
