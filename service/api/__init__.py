"""gRPC, HTTP and the web page: thin layers over the translator."""
