"""A user who reads the real question window and presses its buttons."""

from hermes_bwrap.launch import control_client
from tests.support.accessible import ScreenReader
from tests.support.notices import NOTIFICATIONS, Service, returning
from tests.support.waiting import until


class Questions(ScreenReader):
    def await_one(self, words):
        return self.await_text(words)

    def press(self, label):
        window = self.window_of(self.find(label))
        self.click(label)
        until(lambda: window not in self.desktop.windows(), "the question to close")


def keep_open(bus):
    """Start a notification server that shows nothing, so that a question waits for `answer`."""
    about = returning("ssss", "gnome-shell", "", "", "")
    capabilities = returning("as", ["actions"])
    return Service(
        bus, NOTIFICATIONS, GetCapabilities=capabilities, GetServerInformation=about, Notify=returning("u", 1)
    )


def control_socket(user):
    return until(lambda: next(user.runtime.glob("*/control-*"), None), "the launch")


def waiting(user):
    """The open and the missed questions of the user's only launch, as the panel gets them."""
    return control_client.ask(control_socket(user), "questions")


def answer(user, words, choice):
    """As the panel does. It needs no window, and so takes a second less."""
    (found,) = until(lambda: [each for each in waiting(user) if words in each["summary"] + each["body"]], words)
    assert control_client.ask(control_socket(user), "answer", number=found["number"], choice=choice)
    return found
