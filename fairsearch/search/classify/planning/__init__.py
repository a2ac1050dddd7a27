"""What a search will cost: its packs, their memory and their time."""
