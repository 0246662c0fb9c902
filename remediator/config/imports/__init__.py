"""Lists of servers that are kept elsewhere: an Ansible inventory, or a CSV file."""
