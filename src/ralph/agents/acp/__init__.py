"""Any agent that speaks the Agent Client Protocol."""

NOTICES = ("Info: ", "Warning: ")  # how a fragment begins that Copilot itself adds to what the model says
