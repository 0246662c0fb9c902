"""A message is the file TEAM.KEY.txt, and an answer the file NUMBER.APPROVAL.CHOICE.answer."""

from remediator.chats.base import DeliveryError
from remediator.chats.message import paragraphs


class Service:
    def __init__(self, spool, members):
        self.folder, self.members = spool.folder, members

    def channel(self, place):
        return Team(self, place)

    def try_listening(self):
        if not self.folder.is_dir():
            raise DeliveryError("the spool is missing")

    def listen(self, inbox):
        while not inbox.stopping.wait(0.1):
            inbox.connected()
            for file in self.folder.glob("*.answer"):
                inbox.answer(file.name, *file.stem.split("."))
                file.unlink()


class Team:
    def __init__(self, service, name):
        self._service, self.name = service, name

    def post(self, message, root):
        id = f"{self.name}.{message.key}.txt"
        self.edit(id, message)
        return id

    def edit(self, id, message):
        called = [f"Paging {self._service.members.get(name)}" for name in message.awaited]
        text = paragraphs([message.title], called, message.plan, message.standing, message.command)
        (self._service.folder / id).write_text(text, "utf-8")
