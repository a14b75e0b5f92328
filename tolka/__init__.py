"""Tolka: a self-hosted translation server."""
