"""The networks that MamaMia can build, their weights, and the devices that run them."""
