"""The checks of `verify` that commits leave a project's private .git, and that nothing else does.

The probe may not be allowed to run git, so it writes a commit's files itself.
"""

import os
import time
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

from hermes_bwrap import event_loop
from hermes_bwrap.permissions.private_git.repositories import of_grantee
from hermes_bwrap.permissions.reporting import Verdict, judged, listed
CHECKS = {}
