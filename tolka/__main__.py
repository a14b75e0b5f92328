"""`python -m tolka`."""

from tolka.cli.main import main

main()
