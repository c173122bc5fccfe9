"""What the user decides about tasks. The commands and the web app both go through here."""
