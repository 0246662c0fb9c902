"""Reads a site's settings, inventory and playbooks from YAML into typed models, and checks them."""
