"""Work: the branch, the unpushed commits and the uncommitted changes of a checkout."""
