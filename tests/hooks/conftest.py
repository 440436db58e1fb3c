from simulation.conftest import no_git_configuration, shared, world

__all__ = ["no_git_configuration", "shared", "world"]
