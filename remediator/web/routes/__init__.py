"""A module for each group of HTTP routes. `web.app` lists their routers."""
