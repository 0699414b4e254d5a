"""What Windows does in its own way: locks, processes, files in use and quoting. native/ chooses this or posix/."""
