"""`python -m edge` is the `interceptor` command."""

from edge.cli.main import main

main()
