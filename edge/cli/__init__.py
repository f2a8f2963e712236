"""The `interceptor` command."""
