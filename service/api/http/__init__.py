"""The HTTP port, and one module for each of its protocols. May import `gate`, but not `grpc`."""
