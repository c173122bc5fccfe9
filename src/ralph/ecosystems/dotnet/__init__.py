""".NET and C#."""
