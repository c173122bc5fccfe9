"""Ralph's settings: a flag wins over the environment, that over `ralph.toml`, and that over the user's file."""

from ralph.config.agent import Role
from ralph.config.load import FILE, load
from ralph.config.schema import Config

__all__ = ["FILE", "Config", "Role", "load"]
