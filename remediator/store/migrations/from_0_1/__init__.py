"""The data of version 0.1, as revision 2 reads and rewrites it."""
