"""What runs inside conda, behind the hooks of `plugin`."""
