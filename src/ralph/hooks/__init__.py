"""Ralph's checks in an agent's own session, and before a commit.

Most turns change no file. `answering` and what it imports find that out without loading the verifier.
"""
