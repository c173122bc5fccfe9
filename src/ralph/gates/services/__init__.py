"""The running app: services on free ports, and their pages as Chromium shows them."""
