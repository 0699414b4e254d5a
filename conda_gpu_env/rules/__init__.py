"""What holds for any set of packages on a host, wherever the list of packages came from. Nothing here touches a file."""
