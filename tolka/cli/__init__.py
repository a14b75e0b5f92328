"""The commands, and their files. May import `client`, `local` and `service`."""
