"""Reads shell, Make, hooks and CI as calls, and follows each call into the scripts that it runs. Nothing is executed.

What the programs of a language are for, and how their scripts are read, comes from `ecosystems.vocabulary`.
"""
