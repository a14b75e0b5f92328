"""What all protocols share: keys, TLS, the ports, the server's life, and the table in `protocols`.

May import `pipeline` and all below it.
"""
