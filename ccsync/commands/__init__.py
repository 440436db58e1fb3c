"""The command line. Only this layer and the hooks print."""
