"""Which model wins, and what may be said of it. All of it follows from the ledger."""
