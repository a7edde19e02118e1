"""The only importer of cmdstanpy: toolchain, build cache and running chains."""
