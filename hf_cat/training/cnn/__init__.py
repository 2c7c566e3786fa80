"""Stages that fit the CNN branch: its filters over words, and its n-gram path."""
