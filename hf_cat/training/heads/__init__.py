"""Stages that fit the linear head over a frozen encoder."""
