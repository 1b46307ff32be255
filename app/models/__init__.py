"""The model contract, the registry and the algorithms."""
