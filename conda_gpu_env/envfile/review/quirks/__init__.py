"""What is true of one framework's packaging alone, and fits neither its record nor its rows.

The general code calls these functions for every framework. For any framework but its own, each leaves the general
answer as it is. So a new framework needs no module here, unless it has such a quirk.
"""
