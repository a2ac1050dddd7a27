"""Swapping the words that stand for people, to test and to teach that an answer does not turn on who is named."""
