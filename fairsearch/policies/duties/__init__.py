"""What a provision says: its kind, whom it binds, on which grounds, and the test plan that follows."""
