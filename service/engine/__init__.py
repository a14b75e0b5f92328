"""Token ids -> token ids. `engine` is the way in, and `pool` the seam between `scheduling` and the devices.

May import `telemetry` and the modules at the top of `service`. It never sees text.
"""
