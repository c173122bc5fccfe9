"""Finding out how a project is checked: from its CI, and else from the conventions of its toolchains."""
