"""The gate's table of messages, against the definitions that pywayland generated from the protocols' own XML."""

import importlib

import pytest
from pywayland.protocol_core import ArgumentType, Interface

from hermes_bwrap.display.wayland_gate.protocol import INTERFACES
from hermes_bwrap.display.wayland_gate.registry import FROM_GATE, FROM_WESTON, KINDS

MODULES = (
    *("wayland", "xdg_shell", "viewporter", "presentation_time", "fractional_scale_v1", "xdg_activation_v1"),
    *("wp_primary_selection_unstable_v1", "xdg_decoration_unstable_v1", "xdg_toplevel_icon_v1"),
    "text_input_unstable_v3",
)
UPSTREAM = {
    value.name: value
    for module in MODULES
    for value in vars(importlib.import_module(f"pywayland.protocol.{module}")).values()
    if isinstance(value, type) and issubclass(value, Interface) and value is not Interface
}
LETTERS = {"Int": "i", "Fixed": "i", "Uint": "u", "String": "s", "Array": "a", "FileDescriptor": "h", "Object": "u"}


def spelled(argument):
    new = argument.argument_type is ArgumentType.NewId
    if new and not argument.interface:
        return "s u u"
    name = argument.interface.name if argument.interface else LETTERS[argument.argument_type.name]
    return "+" * new + "?" * argument.nullable + name


@pytest.mark.parametrize("direction", ["requests", "events"])
@pytest.mark.parametrize("name", INTERFACES)
def test_an_interface_has_exactly_the_messages_of_its_version(name, direction):
    ours = INTERFACES[name]
    expected = [
        (opcode, message.name, " ".join(map(spelled, message.arguments)))
        for opcode, message in enumerate(getattr(UPSTREAM[name], direction))
        if (message.version or 1) <= ours.version
    ]
    if (name, direction) == ("wl_touch", "events"):
        expected = []  # the gate answers for it, and has no touches to tell of
    assert [(each.opcode, each.name, " ".join(each.arguments)) for each in getattr(ours, direction)] == expected


def test_what_a_message_makes_is_in_the_table_at_its_makers_version():
    for maker in INTERFACES.values():
        made = {kind[1:] for each in maker.requests + maker.events for kind in each.arguments if kind[0] == "+"}
        assert all(INTERFACES[name].version == maker.version for name in made - {"wl_callback"}), maker.name
    assert {*FROM_GATE, *FROM_WESTON, *KINDS} <= set(INTERFACES)


def test_each_handler_is_named_after_a_message():
    """A misspelt one would let its message through unseen."""
    for name, kind in KINDS.items():
        known = {f"request_{each.name}" for each in INTERFACES[name].requests}
        known |= {f"event_{each.name}" for each in INTERFACES[name].events}
        assert {method for method in dir(kind) if method.startswith(("request_", "event_"))} <= known, name
