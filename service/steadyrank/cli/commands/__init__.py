"""The commands that an operation's declaration does not give. Every module here is loaded."""
