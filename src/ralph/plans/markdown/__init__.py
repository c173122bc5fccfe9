"""The parts that the Markdown formats share: lines, the items that they make up, and the edits to them."""
