"""Self-describing models, and the store that keeps them."""
