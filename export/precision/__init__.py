"""int8 weights, the int8 cache and float16. May import `calibration` and `graphs`."""
