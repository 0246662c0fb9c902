"""A real SMTP server on loopback, which keeps what it is sent."""

import email
import email.policy

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.harness import PATIENCE, free_port

PASSWORD = "p@ss/w#rd?&+%41"


class MailServer:
    def __init__(self, **options):
        self.port, self._options = free_port(), options
        self.mails, self.logons, self.refused = [], [], set()
        self.on_mail = lambda: None

    def url(self, to="it@example.org", scheme="mailto", user=""):
        return f"{scheme}://{user}127.0.0.1:{self.port}?from=remediator@example.org&to={to}"

    def _log_on(self, server, session, envelope, mechanism, given):
        self.logons.append(given.login.decode())
        return AuthResult(success=given.password.decode() == PASSWORD, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refused:
            return "452 4.2.2 Mailbox full"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        mail.recipients = envelope.rcpt_tos
        self.mails.append(mail)
        self.on_mail()
        return "250 OK"

    def __enter__(self):
        self._server = Controller(
            self,
            "127.0.0.1",
            self.port,
            ready_timeout=PATIENCE,
            authenticator=self._log_on,
            **self._options,
        )
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop()


def part(mail, kind):
    return mail.get_body([kind]).get_content()
