"""`python -m tolka`."""

from tolka.cli import main

main()
