"""Pretrained models that turn texts into vectors, and the cache of those vectors."""
