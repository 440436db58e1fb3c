"""ccsync keeps Claude Code the same on all of one person's machines.

The command line is the interface. These modules are internal and change without notice.
"""

__version__ = "1.2.0"
