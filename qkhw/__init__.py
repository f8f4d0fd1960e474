"""Find a quantum kernel for your data and measure it on IBM devices or their simulations."""
