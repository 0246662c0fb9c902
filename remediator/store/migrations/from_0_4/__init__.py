"""The steps of revision 5."""
