"""The interfaces of the services that notices go to, and the chats that also take answers.

Each chat is a folder, named after its key in the settings. The folder's `__init__.py` defines
`KEYS`. Its `service.py` defines a `Service` that implements `base.Chat`, and is imported only if
the site uses that chat. There is no other list of chats.
"""
