"""Memory: facts that follow the user, and an index that tells each machine only what is true there."""
