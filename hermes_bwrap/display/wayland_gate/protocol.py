"""Every Wayland message that the gate knows. What is not here cannot be sent.

A line is an interface and the highest version offered, a request (>) or an event (<), in opcode order.
An argument is i (int or fixed), u (uint), s (string), a (array), h (descriptor), an interface's name for an object,
or + and a name for a new one; ? allows null. The tests compare this table with the protocols' own definitions.
"""

from typing import NamedTuple

_TABLE = """
wl_display 1
    > sync +wl_callback
    > get_registry +wl_registry
    < error u u s
    < delete_id u
wl_registry 1
    > bind u s u u
    < global u s u
    < global_remove u
wl_callback 1
    < done u
wl_compositor 4
    > create_surface +wl_surface
    > create_region +wl_region
wl_region 4
    > destroy
    > add i i i i
    > subtract i i i i
wl_surface 4
    > destroy
    > attach ?wl_buffer i i
    > damage i i i i
    > frame +wl_callback
    > set_opaque_region ?wl_region
    > set_input_region ?wl_region
    > commit
    > set_buffer_transform i
    > set_buffer_scale i
    > damage_buffer i i i i
    < enter wl_output
    < leave wl_output
wl_subcompositor 1
    > destroy
    > get_subsurface +wl_subsurface wl_surface wl_surface
wl_subsurface 1
    > destroy
    > set_position i i
    > place_above wl_surface
    > place_below wl_surface
    > set_sync
    > set_desync
wl_shm 1
    > create_pool +wl_shm_pool h i
    < format u
wl_shm_pool 1
    > create_buffer +wl_buffer i i i i u
    > destroy
    > resize i
wl_buffer 1
    > destroy
    < release
wl_output 3
    > release
    < geometry i i i i i s s i
    < mode u i i i
    < done
    < scale i
wl_seat 7
    > get_pointer +wl_pointer
    > get_keyboard +wl_keyboard
    > get_touch +wl_touch
    > release
    < capabilities u
    < name s
wl_pointer 7
    > set_cursor u ?wl_surface i i
    > release
    < enter u wl_surface i i
    < leave u wl_surface
    < motion u i i
    < button u u u u
    < axis u u i
    < frame
    < axis_source u
    < axis_stop u u
    < axis_discrete u i
wl_keyboard 7
    > release
    < keymap u h u
    < enter u wl_surface a
    < leave u wl_surface
    < key u u u u
    < modifiers u u u u u
    < repeat_info i i
wl_touch 7
    > release
wl_data_device_manager 3
    > create_data_source +wl_data_source
    > get_data_device +wl_data_device wl_seat
wl_data_source 3
    > offer s
    > destroy
    > set_actions u
    < target ?s
    < send s h
    < cancelled
    < dnd_drop_performed
    < dnd_finished
    < action u
wl_data_device 3
    > start_drag ?wl_data_source wl_surface ?wl_surface u
    > set_selection ?wl_data_source u
    > release
    < data_offer +wl_data_offer
    < enter u wl_surface i i ?wl_data_offer
    < leave
    < motion u i i
    < drop
    < selection ?wl_data_offer
wl_data_offer 3
    > accept u ?s
    > receive s h
    > destroy
    > finish
    > set_actions u u
    < offer s
    < source_actions u
    < action u
zwp_primary_selection_device_manager_v1 1
    > create_source +zwp_primary_selection_source_v1
    > get_device +zwp_primary_selection_device_v1 wl_seat
    > destroy
zwp_primary_selection_source_v1 1
    > offer s
    > destroy
    < send s h
    < cancelled
zwp_primary_selection_device_v1 1
    > set_selection ?zwp_primary_selection_source_v1 u
    > destroy
    < data_offer +zwp_primary_selection_offer_v1
    < selection ?zwp_primary_selection_offer_v1
zwp_primary_selection_offer_v1 1
    > receive s h
    > destroy
    < offer s
zwp_text_input_manager_v3 1
    > destroy
    > get_text_input +zwp_text_input_v3 wl_seat
zwp_text_input_v3 1
    > destroy
    > enable
    > disable
    > set_surrounding_text s i i
    > set_text_change_cause u
    > set_content_type u u
    > set_cursor_rectangle i i i i
    > commit
    < enter wl_surface
    < leave wl_surface
    < preedit_string ?s i i
    < commit_string ?s
    < delete_surrounding_text u u
    < done u
wp_viewporter 1
    > destroy
    > get_viewport +wp_viewport wl_surface
wp_viewport 1
    > destroy
    > set_source i i i i
    > set_destination i i
wp_presentation 1
    > destroy
    > feedback wl_surface +wp_presentation_feedback
    < clock_id u
wp_presentation_feedback 1
    < sync_output wl_output
    < presented u u u u u u u
    < discarded
wp_fractional_scale_manager_v1 1
    > destroy
    > get_fractional_scale +wp_fractional_scale_v1 wl_surface
wp_fractional_scale_v1 1
    > destroy
    < preferred_scale u
xdg_wm_base 3
    > destroy
    > create_positioner +xdg_positioner
    > get_xdg_surface +xdg_surface wl_surface
    > pong u
    < ping u
xdg_positioner 3
    > destroy
    > set_size i i
    > set_anchor_rect i i i i
    > set_anchor u
    > set_gravity u
    > set_constraint_adjustment u
    > set_offset i i
    > set_reactive
    > set_parent_size i i
    > set_parent_configure u
xdg_surface 3
    > destroy
    > get_toplevel +xdg_toplevel
    > get_popup +xdg_popup ?xdg_surface xdg_positioner
    > set_window_geometry i i i i
    > ack_configure u
    < configure u
xdg_toplevel 3
    > destroy
    > set_parent ?xdg_toplevel
    > set_title s
    > set_app_id s
    > show_window_menu wl_seat u i i
    > move wl_seat u
    > resize wl_seat u u
    > set_max_size i i
    > set_min_size i i
    > set_maximized
    > unset_maximized
    > set_fullscreen ?wl_output
    > unset_fullscreen
    > set_minimized
    < configure i i a
    < close
xdg_popup 3
    > destroy
    > grab wl_seat u
    > reposition xdg_positioner u
    < configure i i i i
    < popup_done
    < repositioned u
zxdg_decoration_manager_v1 1
    > destroy
    > get_toplevel_decoration +zxdg_toplevel_decoration_v1 xdg_toplevel
zxdg_toplevel_decoration_v1 1
    > destroy
    > set_mode u
    > unset_mode
    < configure u
xdg_activation_v1 1
    > destroy
    > get_activation_token +xdg_activation_token_v1
    > activate s wl_surface
xdg_activation_token_v1 1
    > set_serial u wl_seat
    > set_app_id s
    > set_surface wl_surface
    > commit
    > destroy
    < done s
xdg_toplevel_icon_manager_v1 1
    > destroy
    > create_icon +xdg_toplevel_icon_v1
    > set_icon xdg_toplevel ?xdg_toplevel_icon_v1
    < icon_size i
    < done
xdg_toplevel_icon_v1 1
    > destroy
    > set_name s
    > add_buffer wl_buffer i
"""


class Signature(NamedTuple):
    """One request or event, with its argument types as the table writes them."""

    name: str
    opcode: int
    arguments: tuple[str, ...]


class Interface:
    """A Wayland interface: the highest version offered, and its requests and events in opcode order."""

    def __init__(self, name: str, version: int) -> None:
        self.name = name
        self.version = version
        self.requests: list[Signature] = []
        self.events: list[Signature] = []

    def request(self, name: str) -> Signature:
        return next(signature for signature in self.requests if signature.name == name)

    def event(self, name: str) -> Signature:
        return next(signature for signature in self.events if signature.name == name)


def _parse(table: str) -> dict[str, Interface]:
    interfaces = {}
    for first, second, *rest in map(str.split, table.strip().splitlines()):
        if first not in ("<", ">"):
            current = interfaces[first] = Interface(first, int(second))
        else:
            messages = current.requests if first == ">" else current.events
            messages.append(Signature(second, len(messages), tuple(rest)))
    return interfaces


INTERFACES = _parse(_TABLE)
