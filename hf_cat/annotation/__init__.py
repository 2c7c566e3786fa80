"""Asking a language model for labels."""
