"""Finding GPU faults in what a file asks for, and the lines that would cure them. Nothing here touches a file."""
