"""Python runs this at start-up when its folder is on PYTHONPATH, which guards child processes too."""

import loopback_only

loopback_only.install()
