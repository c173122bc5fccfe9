"""The parts that the JSON, JSONL and YAML formats share: their syntax, the fields of a task, and the edits."""
