"""What runs inside the user's own Python, from 3.6 on."""
