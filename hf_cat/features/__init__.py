"""Devices and processes, batches of tokens, and the cache of the encoder's vectors."""
