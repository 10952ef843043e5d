"""Several devices and several processes, on `jax.sharding` and `jax.distributed` alone."""
