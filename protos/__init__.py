"""The gRPC contract: the .proto file, its stubs, and `wire`, which converts to and from our messages.

Clients load it too, so it may import only `service`'s messages, its errors and the table of formats.
"""
