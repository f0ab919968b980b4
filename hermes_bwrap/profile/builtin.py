"""The profiles that need no file. A file of the same name is laid over one."""

from hermes_bwrap.profile.model import Agent, App, Network, Permissions, Profile, Window

# Hermes Desktop never shows its window without the nudge, so there is nothing to wait for.
# Its app needs no network, and the browser that may replace it would ask about its maker's hosts.
HERMES = Profile("hermes", App(network=Network(ask=False)), agent=Agent(), window=Window(nudge=0))

# What `exec` starts from. It has no file, and nobody to ask.
COMMAND = Profile("exec", App(exchange=False, network=Network(ask=False)), permissions=Permissions(links="off"))

BUILT_IN = {HERMES.name: HERMES}
