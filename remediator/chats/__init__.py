"""The services that notices go to. One that also hears answers is a folder, named for its key.

The folder's `__init__.py` has its `KEYS`, and its `service.py` a `Service` that fits `base.Chat`,
which is imported only where a site uses it. Nothing else lists the chats.
"""
