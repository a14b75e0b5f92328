"""The gRPC port, and one module for each of its protocols. May import `gate`, but not `http`."""
