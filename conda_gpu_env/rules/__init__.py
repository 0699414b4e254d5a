"""What holds for any packages on a host, wherever the list of them came from. Nothing here touches a file."""
