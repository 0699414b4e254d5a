"""The one end that reads the machine: everything that the checks will want, as a snapshot."""
