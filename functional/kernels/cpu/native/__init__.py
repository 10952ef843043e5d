"""Kernels in C++, called through ``jax.ffi``. The modules here make the calls and vouch for the shapes."""
