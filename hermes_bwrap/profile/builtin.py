"""The profiles that need no file. A file of the same name is laid over one."""

from hermes_bwrap.profile.model import Agent, App, Network, Permissions, Profile

# Its app needs no network, and the browser that may replace it would ask about its maker's hosts.
HERMES = Profile("hermes", App(network=Network(ask=False)), agent=Agent())

# What `exec` starts from. It has no file, and nobody to ask.
COMMAND = Profile("exec", App(exchange=False, network=Network(ask=False)), permissions=Permissions(links="off"))

BUILT_IN = {HERMES.name: HERMES}
