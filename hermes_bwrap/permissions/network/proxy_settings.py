"""What makes ordinary programs find the egress proxy and trust the system's certificate authorities."""

import os

from hermes_bwrap.sandbox.base import GUEST
from hermes_bwrap.sandbox.plan import PlanFragment, Text, variables
from hermes_bwrap.sandbox.programs import GUEST_PYTHON

# ALL_PROXY names the HTTP side too: given socks5://, httpx fails at once unless an extra package is installed.
_ADDRESS_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
_EXCEPTION_VARIABLES = ("NO_PROXY", "no_proxy")
PROXY_VARIABLES = (*_ADDRESS_VARIABLES, *_EXCEPTION_VARIABLES)

# The two ends of a sandbox's link to the proxy, from the range that RFC 7335 keeps for links within one machine.
GATEWAY, OWN_ADDRESS = "192.0.0.1", "192.0.0.2"

_OWN_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_CA_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem")
_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")

# What Chromium fetches for itself: dictionaries, components, the time, hints for forms. Nobody is asked about them.
CHROMIUM_BACKGROUND_HOSTS = (
    *("redirector.gvt1.com", "edgedl.me.gvt1.com", "clients2.google.com", "clients2.googleusercontent.com"),
    *("android.clients.google.com", "mtalk.google.com"),
    *(f"{name}.googleapis.com" for name in ("update", "content-autofill", "optimizationguide-pa", "safebrowsing")),
    *("clientservices.googleapis.com", "passwordsleakcheck-pa.googleapis.com"),
)


def host_names_a_proxy() -> bool:
    return any(name.lower().endswith("_proxy") for name in os.environ)


def for_programs(port: int) -> PlanFragment:
    values = dict.fromkeys(_ADDRESS_VARIABLES, f"http://127.0.0.1:{port}")
    values |= dict.fromkeys(_EXCEPTION_VARIABLES, ",".join(_OWN_LOOPBACK))
    return PlanFragment(
        mounts=(Text("/etc/ssh/ssh_config", "leads ssh to the egress proxy", _ssh_config(port)),),
        variables=variables("the egress proxy", NODE_USE_ENV_PROXY="1", **values),
        pinned=PROXY_VARIABLES,
    )


def for_chromium(port: int) -> PlanFragment:
    return PlanFragment(arguments=(f"--proxy-server=http://127.0.0.1:{port}",))


def for_previews(agent_port: int) -> PlanFragment:
    """Have Chromium use the proxy for the loopback too, which it never does by itself, but for the agent's own port."""
    return PlanFragment(arguments=(f"--proxy-bypass-list=<-loopback>;127.0.0.1:{agent_port}",))


def names() -> PlanFragment:
    """Have names looked up at the proxy, which answers with made-up addresses."""
    files = {
        "resolv.conf": f"nameserver {GATEWAY}\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    }
    return PlanFragment(tuple(Text(f"/etc/{name}", "leads lookups to the egress proxy", files[name]) for name in files))


def for_background_work(port: int) -> PlanFragment:
    return PlanFragment(
        variables=variables("for the agent's own checks", HERMES_BWRAP_QUIET_PROXY=f"http://127.0.0.1:{port}")
    )


def authorities() -> PlanFragment:
    """Name the system's CA bundle. The lists of Python's certifi and Node lack any that the administrator added."""
    bundle = next(filter(os.path.isfile, _CA_BUNDLES), None)
    values = dict.fromkeys(_CA_VARIABLES, bundle) if bundle else {}
    return PlanFragment(variables=variables("the system's certificate authorities", **values))


def _ssh_config(port: int) -> str:
    return (
        f"Host * {' '.join(f'!{host}' for host in _OWN_LOOPBACK)}\n"
        f"    ProxyCommand {GUEST_PYTHON} -I -S {GUEST}/ssh_proxy.py {port} '%h' %p\n"
        "Host *\n"
        "    # An agent has no terminal on which to confirm a new host's key. A changed key is still refused.\n"
        "    StrictHostKeyChecking accept-new\n"
    )
