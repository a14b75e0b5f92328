"""All that runs without torch: api -> pipeline -> text and engine -> telemetry -> the modules here.

Imports follow those arrows, and never lead to `model`, `export` or the command line.
"""
