"""The contract between the core and its plugins: the hooks, and the values that cross them."""
