"""Every method of the protocol, by name. Importing a module declares the methods in it."""

import importlib
import pkgutil

from memd import service
from memd.service.protocol.method import DECLARED

for _module in pkgutil.walk_packages(service.__path__, f"{service.__name__}."):
    importlib.import_module(_module.name)

METHODS = dict(sorted(DECLARED.items()))
