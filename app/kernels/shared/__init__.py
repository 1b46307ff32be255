"""What kernels are built from. An edit here recompiles all of them."""
